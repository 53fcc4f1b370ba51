"""A process that reads one task from standard input, and writes its result to standard output."""

import os
import sys
import threading

import msgspec

from covec.evaluate.changes import score_changes
from covec.evaluate.diff import compare
from covec.evaluate.review import review, with_recorded_checks
from covec.model import Model
from covec.server.core.status import explained
from covec.server.explorer.tasks import MapTask, Task, TaskResult
from covec.server.telemetry import log_as_json
from covec.store.files import Store
from covec.store.versions import open_version

_NICENESS = 5  # queries come first, and yet a busy server gets its map


def _run(task: Task) -> object:
    store = Store(task.store)
    if isinstance(task, MapTask):
        from covec.server.explorer.mapping import map_of

        return map_of(open_version(store, task.version))
    old, new = open_version(store, task.old), open_version(store, task.new)
    before, after = Model(old), Model(new)
    tests = with_recorded_checks(task.tests, old, new)
    return review(before, after, compare(before, after), tests, score_changes(before, after, tests))


def _end_with_server() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    task = msgspec.json.decode(sys.stdin.buffer.readline(), type=Task)
    threading.Thread(target=_end_with_server, daemon=True).start()
    log_as_json("error")
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    try:
        result = TaskResult(_run(task))
    except Exception as error:
        failure = explained(error)
        result = TaskResult(status=failure.status.name, text=str(failure))
    sys.stdout.buffer.write(msgspec.json.encode(result))


if __name__ == "__main__":
    main()
