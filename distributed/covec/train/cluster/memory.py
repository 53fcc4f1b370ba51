"""What each stage needs of a worker's memory, and what that leaves for caches."""

from dataclasses import dataclass
from typing import NamedTuple

from covec.contract.errors import BadInputError
from covec.settings.declaring import added
from covec.settings.training import Fitting
from covec.store.counts import BLOCK_CELLS, BLOCK_ROWS
from covec.train.alignment import bfloat16_width, padded_width

MB = 1_000_000
WINDOW_BYTES = 32 << 20  # of the fixed factor that a task maps at once

_USABLE_SHARE = 0.78  # Dask pauses a worker at 80% of its limit
_PROCESS = 290 * MB  # Python with Dask, numba, Arrow and Zarr loaded
_READING = 150 * MB
_READING_THREAD = 100 * MB  # each further one in a task, with the pieces that wait for it
_MOST_READING_THREADS = 8  # as many as the one that decompresses can feed
_DICTIONARY_ENTRY = 160  # a word and its number in a Python dict
_TABLE_WORD = 64  # a word in a `WordTable`, as that is built
_MERGED_WORD = 128  # with its counts too, in arrays that grow
_COUNTING_CELL = 30  # a column and a 64-bit sum, in two inputs of a merge and its output
_SOLVING_CELL = 17  # a column, a count, two weights, and Zarr's buffers
_PANDAS = 50 * MB  # which Arrow loads, where it is installed, to hand NumPy an array
_SORTED_EVENT = 160  # four columns, a key for ties, and the sort's own arrays
_LEAST_TOKENS = 4_500_000  # a task takes whole pieces
_MERGING_BYTES = 16 * MB, 256 * MB  # the least and the most of runs that a task holds
# Without a chosen limit the store is mostly on the local disk, where the system caches it anyway.
_GUEST_CELL_BYTES = 150 * MB
_GUEST_SHARE = 1 / 8  # of the memory, for what would otherwise be computed again and again


class Allowance(NamedTuple):
    """What a worker may keep between the tasks of a fit."""

    holds_fixed: bool  # whether the fixed factor stays in memory
    cells: int  # bytes
    head_cells: int  # likewise, while the head is fitted


def fixed_width(dim: int, is_bfloat16: bool) -> int:
    return bfloat16_width(padded_width(dim)) if is_bfloat16 else padded_width(dim)


def fixed_bytes(size: int, dim: int, is_bfloat16: bool = False) -> int:
    return size * fixed_width(dim, is_bfloat16) * 4


@dataclass(frozen=True)
class Budget:
    """The memory of the worker that has the least."""

    limit: int  # bytes
    threads: int
    cluster_threads: int
    is_guest: bool = added(False)  # nobody chose its limit, so other programs may want that memory

    def spare(self, stage: str, shared: int, per_task: int) -> int:
        """The bytes that a stage leaves free on a worker. Refuses a stage that does not fit."""
        needed = _PROCESS + shared + self.threads * per_task
        spare = int(self.limit * _USABLE_SHARE) - needed
        if spare < 0:
            fix = "raise the memory limit" + (", or use fewer threads" if self.threads > 1 else "")
            raise BadInputError(
                f"{stage} needs {needed / _USABLE_SHARE / MB:,.0f} MB on a worker with "
                f"{self.threads} thread(s), but the limit is {self.limit / MB:,.0f} MB; {fix}"
            )
        return spare

    def _within_share(self, spare: int) -> int:
        return min(spare, int(self.limit * _GUEST_SHARE)) if self.is_guest else spare

    def check_least(self) -> None:
        self.spare("training", 0, _READING)

    def check_comparison(self, words: int, dim: int) -> None:
        """A detached driver checks on a worker, with two versions' raw and unit vectors."""
        needed = 2 * words * (2 * 4 * dim + _DICTIONARY_ENTRY) + 100 * MB
        self.spare("--check or --max-drift in a detached job", needed, 0)

    def reading_threads(self, share: float) -> int:
        """For a task that has this share of the text."""
        room = self.spare("reading text", 0, _READING) // self.threads // _READING_THREAD
        return max(1, min(round(share * self.cluster_threads), 1 + room, _MOST_READING_THREADS))

    def dictionary_entries(self) -> int:
        """How many words a task may merge."""
        spare = self.spare("reading text", 0, _READING)
        return (_READING + spare // self.threads) // _MERGED_WORD

    def sorting_events(self, items: int, least: int) -> int:
        """How many events a task may sort. It takes whole pieces, the largest of `least`."""
        shared = _PANDAS + items * _DICTIONARY_ENTRY
        spare = self.spare(f"ordering events of {items:,} items", shared, least * _SORTED_EVENT)
        return least + spare // self.threads // _SORTED_EVENT

    def counting_tokens(self, words: int) -> int:
        """How many tokens a task may count: it holds each one's id and position."""
        per_task = min(BLOCK_CELLS, words**2) * _COUNTING_CELL + 40 * words + 8 * _LEAST_TOKENS
        spare = self.spare(f"counting {words:,} words", words * _TABLE_WORD, per_task)
        return _LEAST_TOKENS + self._within_share(spare) // self.threads // 8

    def merging_bytes(self) -> int:
        """How much of the runs a task may hold, packed."""
        spare = self.spare("merging counts", 0, 0) // self.threads - BLOCK_CELLS * _COUNTING_CELL
        least, most = _MERGING_BYTES
        return max(least, min(spare // 2, most // 4 if self.is_guest else most))

    def check_spelling(self, words: int) -> None:
        """For a task that holds the n-grams of the whole vocabulary."""
        # A word has about 25 n-grams, and there are about as many common ones as words.
        self.spare(f"--subwords for {words:,} words", 0, words * (25 * 4 + 7 * 64))

    def fitting_cache(
        self,
        words: int,
        settings: Fitting,
        block_cells: int,
        is_sided: bool = False,
        is_bfloat16: bool = False,
    ) -> Allowance:
        """The fixed factor comes first, then cells."""
        width = padded_width(settings.dim)
        rows = min(words, BLOCK_ROWS) * width * 4 * 8 + width**2 * 8 * 8
        per_task = block_cells * _SOLVING_CELL + rows + min(WINDOW_BYTES, words * width * 4)
        stage = f"fitting {words:,} words at --dim {settings.dim}"
        spare = self.spare(stage, 48 * words, per_task)
        fixed = fixed_bytes(words * (1 + is_sided), settings.dim, is_bfloat16)
        cells = spare - fixed if fixed <= spare else spare
        usual = min(cells, _GUEST_CELL_BYTES) if self.is_guest else cells
        return Allowance(fixed <= spare, usual, self._within_share(cells))
