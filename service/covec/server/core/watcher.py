"""Polls one store. Its current version serves until the next one is loaded and warm."""

import contextlib
import logging
import threading
import time
import weakref
from collections.abc import Callable
from typing import NamedTuple

from covec.contract.errors import CovecError, DamagedStoreError, RetryableError
from covec.io.allocator import return_freed_memory
from covec.server.core.pinned import PinnedVersions
from covec.server.core.served import Served, is_same_version, load, without_traceback
from covec.server.core.status import Status, StatusError
from covec.server.settings import Settings, Source
from covec.server.telemetry import Metrics, fields
from covec.store.versions import Version, ever_current, open_version

log = logging.getLogger(__name__)


class _FailedLoad(NamedTuple):
    version: Version
    reason: CovecError
    until: float


class StoreWatcher:
    def __init__(self, source: Source, settings: Settings, metrics: Metrics, mapped: bool) -> None:
        self.name, self._source = source.name, source
        self._settings, self._metrics = settings, metrics
        self._mapped = mapped
        self._freed = threading.Event()  # set by a load, and when a version's last user is done
        self._pins = PinnedVersions(source, settings, self._load)
        self._failed_load: _FailedLoad | None = None
        self.current: Served | None = None
        self.poll_error: CovecError | None = None  # why the last poll failed
        metrics.version.labels(self.name).set(0)

    async def served(self, number: int | None) -> Served:
        """The given version, or the current one."""
        current = self.current
        if number is None:
            if current is None:
                text = f"model {self.name!r} has no version loaded yet"
                raise StatusError(Status.UNAVAILABLE, text)
            return current
        if current and current.version.number == number:
            self._pins.keep(current)
            return current
        return await self._pins.get(number)

    def follow(self, stopping: threading.Event, polled: Callable[[], None]) -> None:
        while not stopping.is_set():
            try:
                self._poll()
            except Exception as error:  # whatever happens to the store, the loaded version serves
                self._note(without_traceback(error))
            else:
                self._note(None)
            self._pins.drop_idle()
            self._metrics.pinned.labels(self.name).set(len(self._pins))
            if self._freed.is_set():
                self._freed.clear()
                return_freed_memory()
            polled()
            stopping.wait(self._settings.poll_seconds)

    def _load(self, version: Version) -> Served:
        try:
            served = load(self.name, self._metrics, self._mapped, self._settings, version)
        finally:
            self._freed.set()
        weakref.finalize(served.model, self._freed.set)
        return served

    def _poll(self) -> None:
        try:
            self._switch_to(open_version(self._source.store, self._source.number))
        except DamagedStoreError:
            if self.current is None and self._source.number is None:
                self._fall_back()
            raise
        self._pins.drop_pruned()

    def _switch_to(self, version: Version) -> None:
        if self.current and is_same_version(version, self.current.version):
            return
        failed = self._failed_load
        if failed and is_same_version(version, failed.version) and time.monotonic() < failed.until:
            raise without_traceback(failed.reason)
        try:
            self._make_current(version)
        except Exception as error:
            if not isinstance(error, RetryableError):
                until = time.monotonic() + self._settings.retry_seconds
                self._failed_load = _FailedLoad(version, without_traceback(error), until)
            raise

    def _fall_back(self) -> None:
        """Serve what a server that had kept running would: a restart must not be an outage."""
        refused = self._failed_load.version if self._failed_load else None
        for version in ever_current(self._source.store):
            if not is_same_version(version, refused):
                with contextlib.suppress(DamagedStoreError):
                    self._make_current(version)
                    break

    def _make_current(self, version: Version) -> None:
        self.current = self._pins.loaded(version) or self._load(version)
        self._metrics.version.labels(self.name).set(version.number)
        space = self.current.model.space
        log.info("serving", extra=fields(model=self.name, version=version.number, space=space))

    def _note(self, poll_error: CovecError | None) -> None:
        """Log a change of state, and not each poll."""
        has_changed, self.poll_error = str(poll_error) != str(self.poll_error), poll_error
        self._metrics.stale.labels(self.name).set(poll_error is not None)
        if not has_changed:
            return
        if poll_error is None:
            log.info("following the store", extra=fields(model=self.name))
        elif self.current:
            kept = fields(model=self.name, version=self.current.version.number, reason=poll_error)
            log.error("kept the loaded version", extra=kept)
        elif self._settings.wait:  # otherwise the server stops with this error
            log.warning("waiting for a version", extra=fields(model=self.name, reason=poll_error))
