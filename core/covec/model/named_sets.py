"""A store's named sets as masks over a version's rows. A set is read again when it changes."""

import logging
import math
import threading
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from covec.contract.errors import CovecError, NotFoundError
from covec.store.files import Store
from covec.store.sets import read_set, stamp_of

Mask = NDArray[np.bool_]

_REMOTE_SECONDS = 1.0  # between polls of an object store, and the most that a search waits for one

log = logging.getLogger(__name__)


class _CachedSet:
    def __init__(self, store: Store, name: str, mask_of: Callable[[list[str]], Mask]) -> None:
        self._store, self._name, self._mask_of = store, name, mask_of
        self._polling = threading.Lock()
        self._stamp: object = None
        self._next_poll = -math.inf
        self._mask: Mask | None = None  # None until it is read, and once it is removed

    def latest(self) -> Mask:
        if self._mask is not None and time.monotonic() >= self._next_poll:
            self._refresh()
        if (mask := self._mask) is None:
            with self._polling:
                return self._read()
        return mask

    def _refresh(self) -> None:
        """One search checks for a change, while the others go on with the cached mask."""
        if not self._polling.acquire(blocking=False):
            return
        if self._store.is_local:
            self._poll()
        else:
            poll = threading.Thread(target=self._poll, name="covec-set", daemon=True)
            poll.start()
            poll.join(_REMOTE_SECONDS)

    def _poll(self) -> None:
        try:
            self._read()
        except NotFoundError:
            self._mask = None
        except CovecError as error:
            log.warning("searches keep the set %r as it was last read: %s", self._name, error)
            self._next_poll = time.monotonic() + 10 * _REMOTE_SECONDS
        finally:
            self._polling.release()

    def _read(self) -> Mask:
        stamp = stamp_of(self._store, self._name)  # first: a later write then looks like a change
        if self._mask is None or stamp != self._stamp:
            self._mask = self._mask_of(read_set(self._store, self._name).items)
            self._stamp = stamp
        if not self._store.is_local:
            self._next_poll = time.monotonic() + _REMOTE_SECONDS
        return self._mask


class NamedSets:
    def __init__(self, store: Store, mask_of: Callable[[list[str]], Mask]) -> None:
        self._store, self._mask_of = store, mask_of
        self._cached: dict[str, _CachedSet] = {}

    def __getitem__(self, name: str) -> Mask:
        if (cached := self._cached.get(name)) is None:
            cached = self._cached.setdefault(name, _CachedSet(self._store, name, self._mask_of))
        try:
            return cached.latest()
        except CovecError:
            self._cached.pop(name, None)  # or callers' wrong names would fill the memory
            raise
