"""Parquet, a few rows at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import pyarrow as pa

from covec.contract.errors import BadInputError
from covec.io.batches import Batch, Selection
from covec.io.files import BLOCK_BYTES, InputFile, is_failure_to_read
from covec.io.nested import arrow_field, locate


@contextmanager
def _naming_damage(file: InputFile) -> Iterator[None]:
    with file.naming_failures():
        try:
            yield
        except (pa.ArrowException, OSError, UnicodeError) as error:
            if is_failure_to_read(error):
                raise
            cause = str(error).strip().partition("\n")[0]
            raise BadInputError(
                f"{file.name} is not a whole Parquet file ({cause}); "
                "copy it again, or give --corpus-format"
            ) from None


@contextmanager
def _opened(file: InputFile) -> Iterator[Any]:
    import pyarrow.parquet as pq

    with file.seekable() as whole, _naming_damage(file):
        yield pq.ParquetFile(whole, buffer_size=BLOCK_BYTES, pre_buffer=False)


def row_group_bytes(file: InputFile) -> list[int]:
    with _opened(file) as parquet:
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        return [group.total_byte_size for group in groups]


def parquet_batches(file: InputFile, selection: Selection) -> Iterator[Batch]:
    def place(first: int, row: int) -> str:
        return f"{file.name}, row {first + row + 1}"

    with _opened(file) as parquet:
        held = parquet.schema_arrow.names
        found = locate(file.name, list(parquet.schema_arrow), selection)
        names = [each.name for each in found]
        read = (
            list(dict.fromkeys(held[each.place] for each in found if each.place is not None))
            or held[:1]
        )
        groups = [parquet.metadata.row_group(at) for at in range(parquet.num_row_groups)]
        first = sum(group.num_rows for group in groups[: file.start])
        for at in range(len(groups))[file.start : file.stop]:
            rows = 1 + BLOCK_BYTES * groups[at].num_rows // max(groups[at].total_byte_size, 1)
            rows = min(rows, selection.most_rows)
            for batch in parquet.iter_batches(rows, [at], read, use_threads=False):
                columns = [
                    pa.nulls(len(batch))
                    if each.place is None
                    else arrow_field(batch.column(held[each.place]), each.path)
                    for each in found
                ]
                yield Batch(names, columns, partial(place, first))
                first += len(batch)
