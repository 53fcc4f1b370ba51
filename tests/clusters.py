"""Real `dask scheduler` and `dask worker` processes on loopback."""

import contextlib
import json
import os
import subprocess
import sys
import time

from distributed import Client


def until(condition, seconds=240):
    """Wait for a condition. The time limit only ends a test that hangs."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


class DaskProcesses(contextlib.AbstractContextManager):
    def __init__(self, folder, workers=2, env=None, scheme="tcp", preload=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.env, self.scheme = folder, env or {}, scheme
        self.workers, self.scheduler = [], None
        self.preload = ("--preload", preload) if preload else ()
        self.start_scheduler()
        for _ in range(workers):
            self.add_worker()

    def _start(self, *arguments, env=None):
        common = "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"
        return subprocess.Popen(
            [sys.executable, "-m", "dask", *map(str, arguments), *common],
            env={**os.environ, **self.env, **(env or {})},
            cwd=self.folder,
            stderr=subprocess.DEVNULL,
        )

    def start_scheduler(self):
        file = self.folder / f"scheduler-{time.monotonic_ns()}.json"
        options = "--port", 0, "--protocol", self.scheme, "--scheduler-file", file
        self.scheduler = self._start("scheduler", *options)
        until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def add_worker(self, *options, env=None):
        usual = "--nthreads", 1, "--no-nanny", "--memory-limit", "1GB", *self.preload
        self.workers.append(self._start("worker", self.address, *usual, *options, env=env))
        return self.workers[-1]

    def await_workers(self):
        with Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(sum(worker.poll() is None for worker in self.workers), 240)

    def __exit__(self, *_):
        for process in (*self.workers, self.scheduler):
            process.kill()
            process.wait()
