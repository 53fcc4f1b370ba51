"""The versions of one store that a server holds: the current one, and those that callers pin."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from dataclasses import dataclass, field

import grpc

from covec.contract.errors import CovecError, DamagedStoreError, NotFoundError, RetryableError
from covec.model import Model
from covec.server.gate import StatusError
from covec.server.settings import Settings, Source
from covec.server.telemetry import Metrics, fields
from covec.store.versions import Version, find_version, open_version
from covec.v1 import embedding_pb2 as pb

PIN_IDLE_SECONDS = 600.0
RETRY_POLLS = 30  # a failed load is costly, so it is repeated only after this many polls

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Served:
    """A warm version. A request holds one from start to end, so no reply mixes versions."""

    model: Model
    version: Version
    stamp: pb.ModelVersion


@dataclass
class _Pin:
    version: Version
    loading: Future[Served] = field(default_factory=Future)
    used: float = field(default_factory=time.monotonic)


def _unavailable(text: str) -> StatusError:
    return StatusError(grpc.StatusCode.UNAVAILABLE, text)


def _same(one: Version, other: Version | None) -> bool:
    # Not by number: a store that is deleted and made again counts from 1.
    return other is not None and one.arrays == other.arrays


def _once_current(source: Source) -> Iterator[Version]:
    """The versions that were current before this one, latest first."""
    seen = set()
    for entry in reversed(source.store.numbers("current")):
        with contextlib.suppress(DamagedStoreError):
            number = source.store.read(f"current/{entry:08}.json")["version"]
            if number not in seen and (version := find_version(source.store, number)):
                seen.add(number)
                yield version


class Follower:
    def __init__(
        self,
        source: Source,
        settings: Settings,
        metrics: Metrics,
        waiting_room: threading.Semaphore,
        *,
        mapped: bool,
    ) -> None:
        """`waiting_room` bounds the requests that may occupy a thread while a version loads."""
        self.name, self._source = source.name, source
        self._settings, self._metrics = settings, metrics
        self._waiting_room, self._mapped = waiting_room, mapped
        self.current: Served | None = None
        self.trouble: CovecError | None = None  # why the last poll failed
        self._refused: tuple[Version, float, CovecError] | None = None
        self._pins: dict[int, _Pin] = {}
        self._pins_lock = threading.Lock()
        metrics.version.labels(self.name).set(0)

    def follow(self, stopping: threading.Event, polled: Callable[[], None]) -> None:
        while not stopping.is_set():
            self._poll()
            polled()
            stopping.wait(self._settings.poll_seconds)

    def served(self, number: int | None, context: grpc.ServicerContext) -> Served:
        """The given version, or the current one. Errors name no path: callers will read them."""
        current = self.current
        if number is None:
            if current is None:
                raise _unavailable(f"model {self.name!r} has no version loaded yet")
            return current
        if current and current.version.number == number:
            if number not in self._pins:  # so that it stays in memory when it is replaced
                pin = _Pin(current.version)
                pin.loading.set_result(current)
                with contextlib.suppress(StatusError):
                    self._keep(pin)
            if kept := self._pins.get(number):
                kept.used = time.monotonic()
            return current
        return self._pinned(number, context.time_remaining())

    def _poll(self) -> None:
        try:
            try:
                self._switch_to(open_version(self._source.store, self._source.number))
            except DamagedStoreError:
                if self.current is None and self._source.number is None:
                    self._fall_back()
                raise
            self._drop_pruned_pins()
        except Exception as error:  # whatever happens to the store, the loaded version serves on
            trouble = self._as_trouble(error)
            is_news = str(trouble) != str(self.trouble)
            if is_news and (self.current or self._settings.wait):
                serving = self.current and self.current.version.number
                log.log(
                    logging.ERROR if serving else logging.WARNING,
                    "kept the loaded version" if serving else "waiting for a version",
                    extra=fields(model=self.name, version=serving, reason=str(trouble)),
                )
            self.trouble = trouble
        else:
            if self.trouble:
                log.info("following the store", extra=fields(model=self.name))
            self.trouble = None
        self._drop_idle_pins()
        self._metrics.stale.labels(self.name).set(self.trouble is not None)
        self._metrics.pinned.labels(self.name).set(len(self._pins))

    def _as_trouble(self, error: Exception) -> CovecError:
        """The error without its traceback, whose frames would keep a half-loaded model alive."""
        if isinstance(error, CovecError):
            return type(error)(str(error))
        log.debug("unexpected failure", exc_info=error, extra=fields(model=self.name))
        return CovecError(f"cannot load {self._source.store}: {error!r}")

    def _switch_to(self, version: Version) -> None:
        if self.current and _same(version, self.current.version):
            return
        if self._refused:
            refused, until, error = self._refused
            if _same(version, refused) and time.monotonic() < until:
                raise self._as_trouble(error)
        try:
            self._make_current(version)
        except RetryableError:
            raise
        except Exception as error:
            self._refused = version, time.monotonic() + self._retry_seconds, self._as_trouble(error)
            raise

    def _fall_back(self) -> None:
        """Serve what a server that had kept running would: a restart must not be an outage."""
        for version in _once_current(self._source):
            if not (self._refused and _same(version, self._refused[0])):
                with contextlib.suppress(DamagedStoreError):
                    return self._make_current(version)
        return None

    def _make_current(self, version: Version) -> None:
        pin = self._pins.get(version.number)
        if pin and _same(version, pin.version) and not pin.loading.exception():
            self.current = pin.loading.result()
        else:
            self.current = self._load(version)
        self._metrics.version.labels(self.name).set(version.number)
        space = version.description.space
        log.info("serving", extra=fields(model=self.name, version=version.number, space=space))

    def _load(self, version: Version) -> Served:
        started = time.monotonic()
        try:
            model = Model(version, mapped=self._mapped)
            model.warm()
        except Exception:
            self._metrics.loads.labels(self.name, "failed").inc()
            raise
        self._metrics.loads.labels(self.name, "loaded").inc()
        seconds = round(time.monotonic() - started, 3)
        log.info("loaded", extra=fields(model=self.name, version=version.number, seconds=seconds))
        described = version.description
        stamp = pb.ModelVersion(
            name=self.name, version=version.number, space=described.space, parent=described.parent
        )
        return Served(model, version, stamp)

    @property
    def _retry_seconds(self) -> float:
        return RETRY_POLLS * self._settings.poll_seconds

    def _pinned(self, number: int, seconds_left: float | None) -> Served:
        pin = self._pins.get(number)
        if not (pin and pin.loading.done()) and self._waiting_room.acquire(blocking=False):
            try:
                pin = pin or self._begin_pin(number)
                wait([pin.loading], min(seconds_left or PIN_IDLE_SECONDS, PIN_IDLE_SECONDS))
            finally:
                self._waiting_room.release()
        if not (pin and pin.loading.done()):
            raise _unavailable(f"version {number} of {self.name!r} is loading")
        if error := pin.loading.exception():
            raise self._unloadable(number, error)
        pin.used = time.monotonic()
        return pin.loading.result()

    def _unloadable(self, number: int, error: BaseException) -> StatusError:
        if isinstance(error, DamagedStoreError):
            text = f"version {number} of {self.name!r} is damaged"
            return StatusError(grpc.StatusCode.DATA_LOSS, text)
        return _unavailable(f"version {number} of {self.name!r} cannot be loaded at present")

    def _begin_pin(self, number: int) -> _Pin:
        try:
            version = find_version(self._source.store, number)
        except CovecError as error:
            self._log_failed_pin(number, error)
            raise self._unloadable(number, error) from None
        if version is None:
            raise NotFoundError(f"model {self.name!r} has no version {number}")
        pin = self._keep(fresh := _Pin(version))
        if pin is fresh:
            threading.Thread(
                target=self._load_pin, args=[pin], name="covec-pin", daemon=True
            ).start()
        return pin

    def _keep(self, pin: _Pin) -> _Pin:
        """Add a pin, in place of the least recently used if need be."""
        with self._pins_lock:
            if (
                pin.version.number not in self._pins
                and len(self._pins) >= self._settings.max_pinned
            ):
                settled = [number for number, old in self._pins.items() if old.loading.done()]
                if not settled:
                    raise _unavailable(f"other versions of {self.name!r} are loading")
                del self._pins[min(settled, key=lambda number: self._pins[number].used)]
            return self._pins.setdefault(pin.version.number, pin)

    def _load_pin(self, pin: _Pin) -> None:
        try:
            pin.loading.set_result(self._load(pin.version))
        except Exception as error:
            trouble = self._as_trouble(error)
            self._log_failed_pin(pin.version.number, trouble)
            pin.used = time.monotonic()
            pin.loading.set_exception(trouble)

    def _log_failed_pin(self, number: int, error: CovecError) -> None:
        details = fields(model=self.name, version=number, reason=str(error))
        log.error("cannot load a pinned version", extra=details)

    def _drop_pruned_pins(self) -> None:
        # Serving on from memory would only put the failure off until the next restart.
        for number, pin in self._pins.copy().items():
            with contextlib.suppress(DamagedStoreError):
                if not _same(pin.version, find_version(self._source.store, number)):
                    self._drop(number)

    def _drop_idle_pins(self) -> None:
        for number, pin in self._pins.copy().items():
            if pin.loading.done():
                life = self._retry_seconds if pin.loading.exception() else PIN_IDLE_SECONDS
                if time.monotonic() - pin.used > life:
                    self._drop(number)

    def _drop(self, number: int) -> None:
        with self._pins_lock:
            self._pins.pop(number, None)
