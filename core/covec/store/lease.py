"""One writer at a time: a lease claimed by create-if-absent and kept alive by a heartbeat.

A second lease guards the pointer against `prune`, so that a rollback need not wait for a job.
"""

import contextlib
import logging
import os
import random
import socket
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeGuard

import psutil

from covec.contract.errors import CovecError, StoreBusyError, StoreError
from covec.store.files import Store, unique_name

HEARTBEAT_SECONDS = 3.0
EXPIRY_SECONDS = 30.0

_WRITER, _POINTER = "lease", "lease/pointer"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Holder:
    name: str  # a job's id, or a command
    token: str
    host: str
    pid: int
    since: float


@dataclass(frozen=True)
class _Beat:
    time: float


def _host() -> str:
    # Containers can share a host name and still not see each other's processes.
    namespace = os.stat("/proc/self/ns/pid").st_ino if psutil.LINUX else 0
    return f"{socket.gethostname()}/{namespace}"


def _is_alive(store: Store, folder: str, holder: Holder) -> bool:
    if holder.host == _host():
        try:
            if psutil.Process(holder.pid).status() == psutil.STATUS_ZOMBIE:
                return False
        except psutil.NoSuchProcess:
            return False
    beat = store.find(f"{folder}/beat-{holder.token}.json", _Beat)
    return time.time() - (beat.time if beat else holder.since) < EXPIRY_SECONDS


def _claimant(store: Store, folder: str, epoch: int) -> Holder | None:
    return store.find(f"{folder}/{epoch:08}.json", Holder)


def _latest(store: Store, folder: str) -> tuple[int, Holder | None]:
    epoch = max(store.numbers(folder), default=0)
    return epoch, _claimant(store, folder, epoch) if epoch else None


def live_holder(store: Store, folder: str = _WRITER) -> Holder | None:
    _, holder = _latest(store, folder)
    return holder if holder and _is_alive(store, folder, holder) else None


def busy_error(store: Store, name: str) -> StoreBusyError:
    return StoreBusyError(f"{store} is busy with {name}; wait for it to end, or cancel it")


def require_idle(store: Store) -> None:
    """Raise if anybody holds either lease. This writes nothing, so it works on a full disk."""
    for folder in (_WRITER, _POINTER):
        if holder := live_holder(store, folder):
            raise busy_error(store, holder.name)


class Lease:
    def __init__(
        self, store: Store, name: str, *, supersede: bool = False, folder: str = _WRITER
    ) -> None:
        """Claim the store. With `supersede`, a live holder of the same name is displaced."""
        self.store, self._folder = store, folder
        self._holder = Holder(name, unique_name(), _host(), os.getpid(), time.time())

        def is_rival(holder: Holder | None) -> TypeGuard[Holder]:
            if holder is None or holder == self._holder or (supersede and holder.name == name):
                return False
            return _is_alive(store, folder, holder)

        while True:
            epoch, holder = _latest(store, folder)
            if is_rival(holder):
                raise busy_error(store, holder.name)
            if store.create(f"{folder}/{epoch + 1:08}.json", self._holder):
                break
        self.epoch = epoch + 1
        # Numbering restarts after a release, so a rival may have claimed a number below ours.
        for holder in (_claimant(store, folder, other) for other in store.numbers(folder)):
            if is_rival(holder):
                store.discard(f"{folder}/{self.epoch:08}.json")
                raise busy_error(store, holder.name)
        self._released = threading.Event()
        self._heartbeat = threading.Thread(target=self._beat, name="covec-lease", daemon=True)
        self._heartbeat.start()

    def is_held(self) -> bool:
        return _latest(self.store, self._folder)[1] == self._holder

    def require(self) -> None:
        """Call before each step that others can see: a stalled writer may have been replaced."""
        if not self.is_held():
            raise StoreBusyError(f"another writer took {self.store} from {self._holder.name}")

    def release(self) -> None:
        self._released.set()
        self._heartbeat.join()
        with contextlib.suppress(CovecError):  # an unreleased lease expires by itself
            if self.is_held():
                try:
                    self._remove_claims()
                except StoreError:  # credentials that may write, but not delete
                    self._record_beat(0)

    def _remove_claims(self) -> None:
        own = f"{self.epoch:08}.json"
        # Ours goes last, lest a displaced claim become the latest again.
        for name in self.store.names(self._folder):
            if name < own or name.startswith("beat-"):
                self.store.delete(f"{self._folder}/{name}")
        self.store.delete(f"{self._folder}/{own}")

    def _record_beat(self, when: float) -> None:
        self.store.replace(f"{self._folder}/beat-{self._holder.token}.json", _Beat(when))

    def _beat(self) -> None:
        while not self._released.wait(HEARTBEAT_SECONDS):
            try:
                self._record_beat(time.time())
            except CovecError as error:
                log.debug("missed a heartbeat: %s", error)


@contextlib.contextmanager
def writing(store: Store, name: str) -> Iterator[Lease]:
    """Create the store if need be, and hold it against other writers."""
    store.prepare()
    lease = Lease(store, name)
    try:
        yield lease
    finally:
        lease.release()


@contextlib.contextmanager
def holding_pointer(store: Store, name: str) -> Iterator[Lease]:
    """Keep `promote` and `prune` apart. A promotion is brief, so it is waited for."""
    deadline = time.monotonic() + EXPIRY_SECONDS + HEARTBEAT_SECONDS
    while True:
        try:
            lease = Lease(store, name, folder=_POINTER)
            break
        except StoreBusyError:
            holder = live_holder(store, _POINTER)
            if (holder and holder.name != "promote") or time.monotonic() > deadline:
                raise
            time.sleep(random.uniform(0.01, 0.1))
    try:
        yield lease
    finally:
        lease.release()
