"""Handing back a task's freed memory, as later stages are budgeted without it."""

import contextlib
from collections.abc import Iterator

import pyarrow as pa

from covec.io.allocator import return_freed_memory


@contextlib.contextmanager
def releasing_memory() -> Iterator[None]:
    """Within the task, since Arrow releases only what the calling thread has freed."""
    yield
    pa.default_memory_pool().release_unused()
    return_freed_memory()
