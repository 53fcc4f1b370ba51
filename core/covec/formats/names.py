"""The values of the options of `import` and `export`."""

from collections.abc import Sequence

from covec.contract.errors import BadInputError

VECTOR_FORMATS = ("word2vec", "word2vec-binary", "glove", "glove-binary", "npz")
IMPORT_FORMATS = (*VECTOR_FORMATS, "vocab", "cooccurrence")
EXPORT_FORMATS = (*IMPORT_FORMATS, "parquet", "projector", "solr-synonyms", "model2vec", "covec")
DTYPES = ("float32", "float16", "int8")
# int8 needs a place for each row's scale. Text holds float16 as fewer digits.
_INT8_FORMATS = ("npz", "parquet", "model2vec", "covec")
FORMATS_BY_DTYPE = {
    "float16": ("word2vec", "glove", "projector", *_INT8_FORMATS),
    "int8": _INT8_FORMATS,
}
MIN_COSINE = 0.7  # of synonyms


def require_choice(option: str, value: str | None, choices: Sequence[str | None]) -> None:
    if value not in choices:
        listed = ", ".join(filter(None, choices))
        raise BadInputError(f"--{option} cannot be {value!r}; choose one of {listed}")
