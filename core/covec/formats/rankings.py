"""Searches in bulk as a table with a row for each hit, in the order of the queries."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa

from covec.contract.answers import Hit, Hits
from covec.formats.results import writing_table

# The answers to some queries, and for each query the values of the columns that describe it.
WriteAnswers = Callable[[Sequence[Hits], Mapping[str, Sequence[object]]], None]

_DETAILS: dict[str, Callable[[Hit], str | None]] = {
    "title": lambda hit: hit.title,
    "because": lambda hit: "|".join(hit.because) or None,
}


@contextlib.contextmanager
def writing_rankings(
    address: str,
    query_columns: Mapping[str, pa.DataType],
    hit_column: str,
    origin: Mapping[str, str],
    details: Sequence[str] = (),
) -> Iterator[WriteAnswers]:
    """A query that has no hit still has a row, with nulls for the rank, the hit and its score.

    `details` may name a hit's `title` and `because`, whose items are parted by |.
    """
    hit_columns = {"rank": pa.int32(), hit_column: pa.string(), "score": pa.float32()}
    hit_columns |= dict.fromkeys(details, pa.string())
    schema = pa.schema({**query_columns, **hit_columns}, dict(origin))

    def write(answers: Sequence[Hits], described: Mapping[str, Sequence[object]]) -> None:
        filled: list[Sequence[Hit | None]] = [hits or [None] for hits in answers]
        owners = np.repeat(np.arange(len(answers)), list(map(len, filled)))
        columns = [pa.array(described[n], kind).take(owners) for n, kind in query_columns.items()]
        columns += [
            [hit and rank for hits in filled for rank, hit in enumerate(hits, 1)],
            [hit and hit.word for hits in filled for hit in hits],
            [hit and hit.score for hits in filled for hit in hits],
        ]
        for name in details:
            columns.append([hit and _DETAILS[name](hit) for hits in filled for hit in hits])
        write_batch(pa.record_batch(columns, schema=schema))

    with writing_table(address, schema) as write_batch:
        yield write
