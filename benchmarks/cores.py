"""What more cores gain: measured on this machine's, and projected for more. Linux only.

    python benchmarks/cores.py CORPUS [--earlier covec-0.1/bin/covec] [--project 8 16 64]

The control is zlib in threads, which shows what the machine itself gains. py-spy samples the GIL.
For a projection, the job is cut into tasks as for so many cores, and those are timed on one. Each
batch of tasks is then dealt out to the cores in order, and all time outside tasks stays serial.
"""

import argparse
import heapq
import itertools
import json
import os
import shutil
import sys
import tempfile
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from statistics import median

from harness import COVEC, PYTHON, measure, print_table

CORES = len(os.sched_getaffinity(0))
ONE_CORE = "taskset", "-c", min(os.sched_getaffinity(0))
SAMPLES_A_SECOND = 100


def control():
    content, seconds = os.urandom(1 << 20).hex().encode(), []
    for threads in (1, CORES):
        with ThreadPoolExecutor(threads) as pool:
            start = time.perf_counter()
            list(pool.map(zlib.compress, [content] * 16 * CORES))
            seconds.append(time.perf_counter() - start)
    return seconds[0] / seconds[1]


def train(options, command, *flags, env=None):
    shutil.rmtree(store := options.work / "store", ignore_errors=True)
    os.sync()
    return measure(*command, "train", options.corpus, "--store", store, *flags, env=env)


def gil_seconds(options, command):
    samples, spy = options.work / "gil.txt", Path(sys.executable).with_name("py-spy")
    flags = "--gil", "--nonblocking", "--rate", SAMPLES_A_SECOND, "--format", "raw", "-o", samples
    # It sometimes fails to wait for a program that has ended, after writing all its samples.
    train(options, ["sh", "-c", '"$@" || true', "sh", spy, "record", *flags, "--", *command])
    return sum(int(line.split()[-1]) for line in samples.open()) / SAMPLES_A_SECOND


def measured(options, commands):
    """The trainers take turns, as a shared host's speed drifts."""
    limited = "--workers", CORES, "--memory-limit", "2GB"
    runs = {name: [] for name in commands}
    for _, (name, command) in itertools.product(range(options.repeats), commands.items()):
        ways = ([*ONE_CORE, *command],), (command,), (command, *limited)
        runs[name].append([train(options, *way) for way in ways])
    for name, rounds in runs.items():
        one, every, of_limited = (
            median(r.seconds for r in way) for way in zip(*rounds, strict=True)
        )
        peak, gil = median(each[1].peak_mb for each in rounds), gil_seconds(options, commands[name])
        seconds = (f"{each:.1f}" for each in (one, every, of_limited))
        yield [name, *seconds, f"{one / every:.2f}", f"{peak:.0f}", f"{gil:.1f} ({gil / one:.0%})"]


def first_run(options, command):
    cache = {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=options.work)}
    first, second = (train(options, command, env=cache).seconds for _ in range(2))
    return first - second


def time_tasks(cores, record, arguments):
    """Runs as a process of its own, on one core. Records each batch's seconds, task by task."""
    from covec.cli.main import main
    from covec.train.cluster import tasks
    from covec.train.job import driver

    batches, run, call, budget_of = [], tasks.Runner.run, tasks._call, driver.budget_of

    def run_as_batch(*given, **options):
        batches.append([])
        yield from run(*given, **options)

    def timed(*given):
        start = time.perf_counter()
        result = call(*given)
        batches[-1].append(time.perf_counter() - start)
        return result

    timed.__module__, timed.__qualname__ = call.__module__, call.__qualname__  # pickled by name
    tasks.Runner.run, tasks._call = run_as_batch, timed
    driver.budget_of = lambda client: replace(budget_of(client), cluster_threads=cores)
    try:
        main(arguments)
    finally:
        Path(record).write_text(json.dumps(list(filter(None, batches))))


def makespan(seconds, cores):
    busy = [0.0] * cores
    for each in seconds:
        heapq.heapreplace(busy, busy[0] + each)
    return max(busy)


def projected(options, cores):
    record = options.work / "tasks.json"
    run = train(options, [*ONE_CORE, *PYTHON, __file__, "--time-tasks", cores, record])
    batches = json.loads(record.read_text())
    outside = run.seconds - sum(map(sum, batches))
    single = sum(batch[0] for batch in batches if len(batch) == 1)
    total = outside + sum(makespan(batch, cores) for batch in batches)
    return [cores, *(f"{each:.1f}" for each in (run.seconds, outside, single, total))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--earlier", help="the command of another covec, installed apart")
    parser.add_argument("--project", nargs="+", type=int, default=[], metavar="CORES")
    parser.add_argument("--repeats", type=int, default=3, help="of which the median is given")
    parser.add_argument("--first-run", action="store_true", help="also with nothing compiled")
    options = parser.parse_args()
    commands = {"covec": COVEC} | ({"earlier": [options.earlier]} if options.earlier else {})
    with tempfile.TemporaryDirectory() as folder:
        options.work = Path(folder)
        least, *_, most = gains = sorted(control() for _ in range(9))
        print(f"The control gains {median(gains):.2f} times, from {least:.2f} to {most:.2f}.\n")
        header = "Trainer", "One core", "All", "Workers of 2 GB", "Gain", "Peak MB", "GIL held"
        print_table(header, list(measured(options, commands)))
        for name, command in commands.items() if options.first_run else ():
            added = median(first_run(options, command) for _ in range(options.repeats))
            print(f"{name}: the first run takes {added:.1f} s more than the second.\n", flush=True)
        if options.project:
            header = "Cut for cores", "On one", "Outside tasks", "Single tasks", "Projected"
            print_table(header, [projected(options, cores) for cores in options.project])


if __name__ == "__main__":
    if sys.argv[1:2] == ["--time-tasks"]:
        time_tasks(int(sys.argv[2]), sys.argv[3], sys.argv[4:])
    else:
        main()
