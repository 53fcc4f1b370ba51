"""The versions that callers ask for by number: loaded on demand, and few at a time."""

import asyncio
import contextlib
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field

from covec.contract.errors import CovecError, DamagedStoreError, NotFoundError
from covec.server.core.served import Served, is_same_version, without_traceback
from covec.server.core.status import Status, StatusError
from covec.server.settings import Settings, Source
from covec.server.telemetry import fields
from covec.store.versions import Version, find_version

IDLE_SECONDS = 600.0

log = logging.getLogger(__name__)


@dataclass
class _Pin:
    version: Version
    loading: Future[Served] = field(default_factory=Future)
    used: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        self.loading.set_running_or_notify_cancel()  # or a caller who gives up would cancel it


class PinnedVersions:
    """The errors that it raises name no path: callers will read them."""

    def __init__(
        self, source: Source, settings: Settings, load: Callable[[Version], Served]
    ) -> None:
        self._source, self._settings, self._load = source, settings, load
        self._pins: dict[int, _Pin] = {}
        self._lock = threading.Lock()
        # Requests that wait for a load hold a slot each, and must leave some to the others.
        self._waiters = threading.Semaphore(max(1, settings.max_in_flight // 4))

    def __len__(self) -> int:
        return len(self._pins)

    async def get(self, number: int) -> Served:
        pin = self._pins.get(number)
        if not (pin and pin.loading.done()) and self._waiters.acquire(blocking=False):
            try:
                if pin := pin or await asyncio.to_thread(self._begin, number):
                    with contextlib.suppress(Exception):  # reported below
                        await asyncio.wrap_future(pin.loading)
            finally:
                self._waiters.release()
        if not (pin and pin.loading.done()):
            raise self._status(Status.UNAVAILABLE, number, "is loading")
        if error := pin.loading.exception():
            raise self._unloadable(number, error)
        pin.used = time.monotonic()
        return pin.loading.result()

    def keep(self, served: Served) -> None:
        """Note that a caller pins the current version, so that it outlasts a swap."""
        pin = self._pins.get(served.version.number)
        if pin is None or (pin.loading.done() and pin.loading.exception()):
            self._drop(served.version.number)
            pin = _Pin(served.version)
            pin.loading.set_result(served)
            self._add(pin)
        pin.used = time.monotonic()

    def loaded(self, version: Version) -> Served | None:
        """The version if it is pinned, once any load of it has ended."""
        pin = self._pins.get(version.number)
        if pin and is_same_version(version, pin.version) and not pin.loading.exception():
            return pin.loading.result()
        return None

    def drop_pruned(self) -> None:
        # Serving on from memory would only put the failure off until the next restart.
        store = self._source.store
        for number, pin in self._pins.copy().items():
            with contextlib.suppress(DamagedStoreError):
                # If every version is gone, the store was unmounted and not pruned.
                if not is_same_version(pin.version, find_version(store, number)) and store.numbers(
                    "versions"
                ):
                    self._drop(number)

    def drop_idle(self) -> None:
        for number, pin in self._pins.copy().items():
            if pin.loading.done():
                life = self._settings.retry_seconds if pin.loading.exception() else IDLE_SECONDS
                if time.monotonic() - pin.used > life:
                    self._drop(number)

    def _begin(self, number: int) -> _Pin | None:
        try:
            version = find_version(self._source.store, number)
        except CovecError as error:
            self._log_failure(number, error)
            raise self._unloadable(number, error) from None
        if version is None:
            raise NotFoundError(f"model {self._source.name!r} has no version {number}")
        pin = self._add(fresh := _Pin(version))
        if pin is fresh:
            threading.Thread(target=self._fill, args=[pin], name="covec-pin", daemon=True).start()
        return pin

    def _fill(self, pin: _Pin) -> None:
        try:
            pin.loading.set_result(self._load(pin.version))
        except Exception as error:
            self._log_failure(pin.version.number, error)
            pin.used = time.monotonic()
            pin.loading.set_exception(without_traceback(error))

    def _add(self, pin: _Pin) -> _Pin | None:
        """Make room by dropping the least recently used. None if all are still loading."""
        with self._lock:
            pins = self._pins
            if pin.version.number not in pins and len(pins) >= self._settings.max_pinned:
                settled = [number for number, old in pins.items() if old.loading.done()]
                if not settled:
                    return None
                del pins[min(settled, key=lambda number: pins[number].used)]
            return pins.setdefault(pin.version.number, pin)

    def _drop(self, number: int) -> None:
        with self._lock:
            self._pins.pop(number, None)

    def _log_failure(self, number: int, error: Exception) -> None:
        details = fields(
            model=self._source.name, version=number, reason=str(without_traceback(error))
        )
        log.error("cannot load a pinned version", extra=details)

    def _unloadable(self, number: int, error: BaseException) -> StatusError:
        if isinstance(error, DamagedStoreError):
            return self._status(Status.DATA_LOSS, number, "is damaged")
        return self._status(Status.UNAVAILABLE, number, "cannot be loaded at present")

    def _status(self, status: Status, number: int, state: str) -> StatusError:
        return StatusError(status, f"version {number} of {self._source.name!r} {state}")
