"""The ids of documents and of queries, read from tables in one way so that they match."""

from covec.events.ids import IdColumn
from covec.io.batches import Batch

MAX_ID_LENGTH = 2048  # characters


def read_ids(batch: Batch, column: int, parser: IdColumn, fix: str) -> list[str]:
    """Each row must have one."""
    ids = parser.of(batch, column).to_pylist()
    for row, id in enumerate(ids):
        if id is None:
            raise batch.fault(row, f"there is no id in {batch.names[column]!r}; {fix}")
        if len(id) > MAX_ID_LENGTH:
            raise batch.fault(row, f"the id has over {MAX_ID_LENGTH:,} characters; {fix}")
    return ids
