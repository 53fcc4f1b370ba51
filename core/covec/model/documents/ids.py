"""The ids of documents and of queries, read from tables in one way so that they match."""

from collections.abc import Sequence

from covec.events.ids import IdColumn
from covec.io.batches import Batch

MAX_ID_LENGTH = 2048  # characters


def ids_of_rows(
    batch: Batch, column: int, parser: IdColumn, texts: Sequence[object], fix: str
) -> list[str | None]:
    """Each row must have one, except a blank row, such as spreadsheets leave."""
    ids = parser.of(batch, column).to_pylist()
    for row, id in enumerate(ids):
        if id is None and texts[row]:
            raise batch.fault(row, f"there is no id in {batch.names[column]!r}; {fix}")
        if id and len(id) > MAX_ID_LENGTH:
            raise batch.fault(row, f"the id has over {MAX_ID_LENGTH:,} characters; {fix}")
    return ids
