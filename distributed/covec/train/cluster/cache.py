"""What a worker keeps between tasks. It changes how fast they run, never what they compute."""

import math
import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from covec.io.allocator import return_freed_memory
from covec.train.cluster.threads import using_threads, worker_threads

Value = TypeVar("Value")


class WorkerCache:
    def __init__(self, owner: str, ceiling: float = math.inf) -> None:
        self.owner, self._ceiling = owner, ceiling
        self._lock = threading.RLock()
        self._slots: dict[str, tuple[Hashable, Any]] = {}
        self._kept: dict[Hashable, Any] = {}
        self._kept_bytes = 0

    def latest(self, slot: str, key: Hashable, load: Callable[[], Value]) -> Value:
        """The slot's one value. It is loaded once, on the cores of the threads that wait for it."""
        with self._lock:
            if slot not in self._slots or self._slots[slot][0] != key:
                self._slots.pop(slot, None)  # before loading, so that both are not held
                with using_threads(worker_threads()):
                    self._slots[slot] = key, load()
            return self._slots[slot][1]

    def kept(self, key: Hashable, load: Callable[[], Value], allowance: int) -> Value:
        """Keeps the first values that fit. Sweeps are cyclic, so eviction would only miss more."""
        if key in self._kept:
            return self._kept[key]
        value: Any = load()
        with self._lock:
            fits = self._kept_bytes + value.nbytes <= min(allowance, self._ceiling)
            if fits and key not in self._kept:
                self._kept[key] = value
                self._kept_bytes += value.nbytes
        return value

    def emptied(self) -> "WorkerCache":
        """A cache to replace this one, which will keep less."""
        return WorkerCache(self.owner, self._kept_bytes / 2)


_lock = threading.Lock()
_cache = WorkerCache("")


def cache_of(owner: str) -> WorkerCache:
    """One stage of one job owns the cache at a time, so jobs that share a worker stay bounded."""
    global _cache
    with _lock:
        if _cache.owner != owner:
            _cache = WorkerCache(owner)
            return_freed_memory()
        return _cache


def clear_cache() -> None:
    cache_of("")


def shrink_cache() -> None:
    global _cache
    with _lock:
        _cache = _cache.emptied()
    return_freed_memory()
