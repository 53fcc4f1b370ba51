"""Imported vectors, buffered on local disk until the whole file has been validated."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covec.formats.foreign import ForeignFile, quoted
from covec.io.files import BLOCK_BYTES

MAX_WORDS = 2**31 - 1  # word ids are int32
MAX_DIM = 65_536


class StagedVectors:
    def __init__(self, source: ForeignFile, scratch: Path) -> None:
        self.source, self.scratch = source, scratch
        self.words: list[str] = []
        self.row_types: dict[str, np.dtype[Any]] = {}  # of each array, by its name in a version

    def add(self, name: str, rows: NDArray[Any]) -> None:
        self.row_types[name] = np.dtype((rows.dtype, rows.shape[1:]))
        with (self.scratch / name).open("ab") as file:
            file.write(np.ascontiguousarray(rows).data)

    def add_floats(self, name: str, rows: NDArray[Any], unit: str, numbers: Sequence[int]) -> None:
        """Add the rows of words already in `words`. Errors cite `unit` and one of `numbers`."""
        with np.errstate(over="ignore", invalid="ignore"):
            rows = rows.astype(np.float32, copy=False)
        if not (finite := np.isfinite(rows)).all():
            row = int(np.nonzero(~finite)[0][0])
            word = quoted(self.words[self.row_count(name) + row])
            problem = f"{word} has a value that is NaN, infinite or beyond float32; mend or drop it"
            raise self.source.refusal(f"{unit} {numbers[row]}", problem)
        self.add(name, rows)

    def discard(self, name: str) -> None:
        self.row_types.pop(name, None)
        (self.scratch / name).unlink(missing_ok=True)

    def row_count(self, name: str) -> int:
        if name not in self.row_types:
            return 0
        return (self.scratch / name).stat().st_size // self.row_types[name].itemsize

    def chunks(self, name: str) -> Iterator[NDArray[Any]]:
        row = self.row_types[name]
        with (self.scratch / name).open("rb") as file:
            while raw := file.read(rows_per_block(row.itemsize) * row.itemsize):
                yield np.frombuffer(raw, row)


def rows_per_block(row_bytes: int) -> int:
    return max(1, BLOCK_BYTES // max(1, row_bytes))


def require_shape(source: ForeignFile, place: str, dim: int, size: int = 1) -> None:
    if not 1 <= size <= MAX_WORDS:
        raise source.refusal(place, f"it promises {size} rows; covec takes 1 to {MAX_WORDS}")
    if not 1 <= dim <= MAX_DIM:
        raise source.refusal(place, f"it has {dim} values a word; covec takes 1 to {MAX_DIM}")
