"""From a pandas or Dask series of texts to one of vectors."""

from collections.abc import Callable
from typing import Any

from covec.contract.answers import Embedding
from covec.contract.errors import BadInputError

Embed = Callable[[Any], Embedding]


def embedded(texts: Any, embed: Embed) -> Any:
    if getattr(texts, "ndim", None) != 1 or not hasattr(texts, "index"):
        raise BadInputError(
            f"give a pandas or Dask series, such as frame['text'], not {type(texts).__name__}; "
            "embed takes a list"
        )
    if hasattr(texts, "map_partitions"):
        embed([])  # a bad option is refused now, and not when the tasks run
        # Enforcing the metadata would give an empty partition its Arrow type.
        meta = _meta(texts.name)
        return texts.map_partitions(_partition, embed, meta=meta, enforce_metadata=False)
    return _partition(texts, embed)


def _meta(name: object) -> Any:
    """Tells Dask that these are lists of floats, from which `to_parquet` takes its schema.

    The partitions still hold NumPy arrays as objects: pandas cannot read back a file that it wrote
    from Arrow's list type.
    """
    import pandas as pd
    import pyarrow as pa

    return pd.Series([], dtype=pd.ArrowDtype(pa.list_(pa.float32())), name=name)


def _partition(texts: Any, embed: Embed) -> Any:
    import pandas as pd

    return pd.Series(list(embed(texts).vectors), texts.index, object, texts.name)
