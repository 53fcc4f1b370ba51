"""Handing back a task's freed memory, as later stages are budgeted without it."""

import contextlib
from collections.abc import Iterator

import pyarrow as pa

from covec.io.allocator import return_freed_memory


@contextlib.contextmanager
def releasing_memory(*, keeps_heap: bool = False) -> Iterator[None]:
    """Within the task, since Arrow releases only what the calling thread has freed.

    `keeps_heap` is for many tasks of one size, each of which would fault its pages in anew.
    """
    yield
    pa.default_memory_pool().release_unused()
    if not keeps_heap:
        return_freed_memory()
