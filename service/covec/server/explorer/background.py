"""Slow work that the page polls for. It runs in a process of its own, which takes neither the
server's GIL nor its memory."""

import os
import subprocess
import sys
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import msgspec

from covec.server.core.status import Status, StatusError
from covec.server.explorer.tasks import Task, TaskResult

T = TypeVar("T")

_KEPT_RESULTS = 8
_MOST_WAITING = 8
_ABANDONED_SECONDS = 10  # a task whose turn comes so long after its last poll is dropped
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Pending(Generic[T]):
    result: T | None  # None until it is ready
    seconds: float  # since it was first asked for


@dataclass
class _Computation(Generic[T]):
    future: Future[T] = field(default_factory=Future)
    started: float = field(default_factory=time.monotonic)
    polled: float = field(default_factory=time.monotonic)


class BackgroundResults(Generic[T]):
    """Runs one task at a time, and remembers the latest results."""

    def __init__(self) -> None:
        self._tasks: OrderedDict[Hashable, _Computation[T]] = OrderedDict()
        self._lock, self._running = threading.Lock(), threading.Lock()

    def poll(self, key: Hashable, work: Callable[[], T]) -> Pending[T]:
        """Start the work unless `key` has it under way. A failure is raised once, then retried."""
        with self._lock:
            task = self._tasks.get(key) or self._start(key, work)
            self._tasks.move_to_end(key)
            task.polled = time.monotonic()
            is_done = task.future.done()
            if is_done and task.future.exception():
                del self._tasks[key]
        return Pending(task.future.result() if is_done else None, task.polled - task.started)

    def _start(self, key: Hashable, work: Callable[[], T]) -> _Computation[T]:
        done = [other for other, task in self._tasks.items() if task.future.done()]
        if len(self._tasks) - len(done) >= _MOST_WAITING:
            raise StatusError(Status.RESOURCE_EXHAUSTED, "too much is being computed; retry later")
        for other in done[:-_KEPT_RESULTS]:
            del self._tasks[other]
        task = self._tasks[key] = _Computation[T]()
        # A daemon, so that stopping the server does not wait for it.
        threading.Thread(target=self._run, args=[key, task, work], daemon=True).start()
        return task

    def _run(self, key: Hashable, task: _Computation[T], work: Callable[[], T]) -> None:
        with self._running:
            with self._lock:
                if time.monotonic() - task.polled > _ABANDONED_SECONDS:
                    del self._tasks[key]
                    return
            try:
                task.future.set_result(work())
            except Exception as error:
                task.future.set_exception(error)


def run_in_process(task: Task, kind: type[T]) -> T:
    command = [sys.executable, "-P", "-m", "covec.server.explorer.worker"]
    pipe, environment = subprocess.PIPE, os.environ | _ONE_THREAD
    # In a session of its own, since a terminal's Ctrl-C is for the server alone.
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, env=environment, start_new_session=True
    ) as child:
        assert child.stdin and child.stdout
        child.stdin.write(msgspec.json.encode(task) + b"\n")
        child.stdin.flush()  # and stays open: the child ends when it closes
        reply = child.stdout.read()
    if not reply:
        text = f"the worker ended with status {child.returncode}; it may have run out of memory"
        raise StatusError(Status.INTERNAL, text)
    outcome = msgspec.json.decode(reply, type=TaskResult)
    if outcome.status:
        raise StatusError(Status[outcome.status], outcome.text)
    return msgspec.convert(outcome.result, kind)
