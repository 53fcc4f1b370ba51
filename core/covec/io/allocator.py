"""Adjustments to glibc's malloc, which by itself keeps much of what large arrays leave."""

import ctypes
import os
import platform
from functools import partial

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8
_THREADS_A_HEAP = 4


def keep_freed_memory(*, heap_mb: int = 128, block_mb: int = 32) -> None:
    """Reuse up to `heap_mb` of freed memory, and return a block over `block_mb` as it is freed.

    The defaults suit a command that trains, where faulting in each band's arrays anew takes a
    tenth of a sweep. Left alone, glibc takes each large block that is freed as a reason to keep the
    next ones, up to 32 MB each, in the heap of whichever thread asked.
    """
    if _GLIBC:
        _GLIBC.mallopt(_TRIM_THRESHOLD, heap_mb << 20)
        _GLIBC.mallopt(_MMAP_THRESHOLD, block_mb << 20)


# For a server or a worker, which lives long and should stay small.
keep_some_freed_memory = partial(keep_freed_memory, heap_mb=24, block_mb=5)


def share_heaps() -> None:
    """Let what one thread has freed serve the next. Call it before any thread starts."""
    if _GLIBC:
        _GLIBC.mallopt(_ARENA_MAX, max(len(os.sched_getaffinity(0)) // _THREADS_A_HEAP, 1))


def return_freed_memory() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)
