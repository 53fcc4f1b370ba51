"""`covec serve`: one process, or several on one port under a supervisor, until a signal comes."""

import contextlib
import dataclasses
import json
import logging
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import IO, cast

from prometheus_client import CollectorRegistry, Counter, multiprocess
from threadpoolctl import threadpool_limits

from covec.contract.errors import BadInputError, CovecError
from covec.io.allocator import keep_some_freed_memory
from covec.server import ports
from covec.server.server import Replica, Running, announced, check_sources, claiming, serving
from covec.server.settings import Settings, parse_sources
from covec.server.telemetry import exposing, fields, log_as_json

_MAX_BACKOFF = 30.0  # between restarts of a process that keeps dying
_STOPPING_SIGNALS = [s for s in signal.Signals if s.name in ("SIGTERM", "SIGINT", "SIGBREAK")]

log = logging.getLogger("covec.server.processes")  # in a child, __name__ is "__main__"


@contextlib.contextmanager
def _owning_process(log_level: str) -> Iterator[queue.SimpleQueue[object]]:
    """Gives a queue that receives each signal to stop. Unlike an Event, a handler may use it."""
    log_as_json(log_level)
    keep_some_freed_memory()
    ports.allow_many_connections()
    events: queue.SimpleQueue[object] = queue.SimpleQueue()
    with threadpool_limits(1, "blas"), contextlib.ExitStack() as stack:  # requests run side by side
        # A health check or a refusal needs the GIL several times, and waits this long for each.
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(0.0005)
        for number in _STOPPING_SIGNALS:
            previous = signal.signal(number, lambda number, _: events.put(number))
            stack.callback(signal.signal, number, previous)
        yield events


def _next_event(events: queue.SimpleQueue[object]) -> object:
    while True:  # on Windows no signal handler runs during a wait, so each must be short
        with contextlib.suppress(queue.Empty):
            return events.get(timeout=0.5)


def _is_ready(ready: Future[None], events: queue.SimpleQueue[object]) -> bool:
    """Wait for the models, or for a signal if that comes first."""
    ready.add_done_callback(events.put)
    if _next_event(events) is not ready:
        return False
    ready.result()
    return True


def run(
    stores: list[str],
    settings: Settings,
    processes: int,
    log_level: str,
    on_ready: Callable[[Running], None],
    on_listening: Callable[[Running], None] | None = None,
) -> None:
    if processes == 1:
        server = serving(parse_sources(stores), settings)
    else:
        server = _supervising(stores, settings, processes, log_level)
    with _owning_process(log_level) as events, server as running:
        if on_listening:
            on_listening(running)
        if _is_ready(running.ready, events):
            on_ready(running)
            _next_event(events)
        log.info("draining")
    log.info("stopped")


@dataclasses.dataclass(frozen=True)
class _ChildConfig:
    stores: list[str]
    settings: Settings
    log_level: str
    is_replacement: bool = False


@dataclasses.dataclass(frozen=True)
class _StartupReport:
    error: str | None = None
    exit_status: int = 0


def _line(record: _ChildConfig | _StartupReport) -> str:
    return json.dumps(dataclasses.asdict(record), default=os.fspath)


class _Supervisor:
    """Keeps the children running. Each reads its config from standard input, reports once on
    standard output, and drains when its input closes, as it also does if this process dies."""

    def __init__(self, config: _ChildConfig, count: int, metrics_folder: str) -> None:
        self._config, self._metrics_folder = config, metrics_folder
        self._starting = count
        self._children: set[subprocess.Popen[str]] = set()
        self._lock, self._stopping = threading.Lock(), threading.Event()
        self.ready: Future[None] = Future()
        self.registry = CollectorRegistry()
        multiprocess.MultiProcessCollector(self.registry, metrics_folder)
        self._restarts = Counter(
            "covec_process_restarts", "Serving processes that died.", registry=self.registry
        )

    def keep_one_running(self) -> None:
        backoff = 0.1
        while child := self._spawn():
            started = time.monotonic()
            line = cast(IO[str], child.stdout).readline()
            if not self.ready.done():
                self._started(_StartupReport(**json.loads(line)) if line else None)
            child.wait()
            multiprocess.mark_process_dead(child.pid, self._metrics_folder)
            if self._stopping.is_set() or (self.ready.done() and self.ready.exception()):
                return
            self._release(child)
            self._restarts.inc()
            log.error("a process died", extra=fields(child=child.pid, status=child.returncode))
            ran_well = time.monotonic() - started > _MAX_BACKOFF
            backoff = 0.1 if ran_well else min(2 * backoff, _MAX_BACKOFF)
            self._stopping.wait(backoff)

    def stop(self, seconds: float) -> None:
        with self._lock:
            self._stopping.set()
            children = list(self._children)
        for child in children:
            child.terminate()
        deadline = time.monotonic() + seconds
        for child in children:
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(max(0, deadline - time.monotonic()))
            child.kill()
            self._release(child)

    def _spawn(self) -> subprocess.Popen[str] | None:
        with self._lock:
            if self._stopping.is_set():
                return None
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", "covec.server.processes"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env={**os.environ, "PROMETHEUS_MULTIPROC_DIR": self._metrics_folder},
                start_new_session=True,  # a terminal's Ctrl-C is for the supervisor alone
            )
            self._children.add(child)
            config = dataclasses.replace(self._config, is_replacement=self.ready.done())
            with contextlib.suppress(BrokenPipeError):
                print(_line(config), file=child.stdin, flush=True)
            return child

    def _release(self, child: subprocess.Popen[str]) -> None:
        with self._lock, contextlib.suppress(BrokenPipeError), child:  # closes its pipes
            self._children.discard(child)

    def _started(self, report: _StartupReport | None) -> None:
        with self._lock:
            self._starting -= 1
            if self.ready.done() or self._stopping.is_set():
                return
            if report is None:
                self.ready.set_exception(
                    CovecError("a process died as it started; see the log, and the memory limit")
                )
            elif report.error:
                error = CovecError(report.error)
                error.exit_status = report.exit_status
                self.ready.set_exception(error)
            elif not self._starting:
                self.ready.set_result(None)


@contextlib.contextmanager
def _supervising(
    stores: list[str], settings: Settings, processes: int, log_level: str
) -> Iterator[Running]:
    if sys.platform != "linux":
        raise BadInputError("only Linux spreads a port's connections; leave out --processes")
    check_sources(parse_sources(stores), settings)
    settings.tls_context()
    with (
        claiming(settings, for_children=True) as settings,
        tempfile.TemporaryDirectory(prefix="covec-metrics-") as metrics_folder,
    ):
        supervisor = _Supervisor(
            _ChildConfig(stores, settings, log_level), processes, metrics_folder
        )
        with exposing(supervisor.registry, settings.host, settings.metrics_port) as metrics_url:
            running = announced(settings, metrics_url, supervisor.ready)
            try:
                for _ in range(processes):
                    threading.Thread(target=supervisor.keep_one_running, daemon=True).start()
                yield running
            finally:
                supervisor.stop(settings.drain_seconds + 5)


def _child(config: _ChildConfig) -> None:
    is_replacement = config.is_replacement
    settings = dataclasses.replace(config.settings, wait=config.settings.wait or is_replacement)
    replica = Replica(parse_sources(config.stores), settings, shared=True)
    with _owning_process(config.log_level) as events:
        threading.Thread(target=lambda: events.put(os.read(0, 1)), daemon=True).start()
        try:
            if not is_replacement:
                replica.listen()
            replica.follow()
            if _is_ready(replica.ready, events):
                if is_replacement:  # only once warm: until then the others take its share
                    replica.listen()
                print(_line(_StartupReport()), flush=True)
                _next_event(events)
        except CovecError as error:
            print(_line(_StartupReport(str(error), error.exit_status)), flush=True)
        finally:
            replica.drain()


if __name__ == "__main__":
    given = json.loads(sys.stdin.readline())
    _child(_ChildConfig(**given | {"settings": Settings(**given["settings"])}))
