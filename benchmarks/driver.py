"""The real driver, planner and scheduler on a job that is too large to run here. Linux only.

python benchmarks/driver.py [220B] [--words 1200000] [--workers 512] [--memory-limit 8GB]

The corpus is sparse files, and the tasks whose work grows with it are those of simulated.py.
Spelling and publishing are real. The driver is told of the workers that the job would have, so it
keeps as many tasks in flight. Words, cells and disk are `covec plan`'s, from generated text.
"""

import argparse
import json
import logging
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from harness import PYTHON, measure, print_table
from scale import GB, MB, usage

FILE_BYTES = 1 << 30


def drive(corpus, store, scheduler, budget, layout):
    """Runs as a process of its own, so that its memory is the driver's alone."""
    import simulated
    from covec.train import train
    from covec.train.cluster import tasks
    from covec.train.cluster.memory import Budget
    from covec.train.job import driver

    submit, submitted, layout = tasks.Runner._submit, Counter(), simulated.Layout(*layout)

    def simulate(runner, function, calls, home):
        is_once = function is tasks._once
        name = (calls[0][1] if is_once else function).__name__
        submitted[name] += 1
        if stand_in := simulated.TASKS.get(name):
            function, calls = stand_in, [(layout, *call[2 * is_once :]) for call in calls]
        return submit(runner, function, calls, home)

    with (
        patch.object(tasks.Runner, "_submit", simulate),
        patch.object(driver, "budget_of", lambda _: Budget(*budget)),
    ):
        train(corpus, store=store, scheduler=scheduler, max_vocab=layout.words, disk_check=False)
    print(json.dumps({"peak": usage()["peak"], "tasks": submitted}))


def planned(text, tokens, words, budget):
    """The forecast for so many tokens of this text, and the job's layout."""
    from covec.train import plan
    from covec.train.forecast import forecasting
    from simulated import Layout

    take_sample, workload_of, found = forecasting.take_sample, forecasting.workload_of, {}

    def enlarged(request):
        found["sample"] = take_sample(request)
        return replace(found["sample"], corpus_tokens=tokens)

    def noted(*arguments):
        found["work"] = workload_of(*arguments)
        return found["work"]

    with patch.multiple(
        forecasting, take_sample=enlarged, workload_of=noted, expected_budget=lambda _: budget
    ):
        forecast = plan(text, max_vocab=words)
    work, length = found["work"], sum(path.stat().st_size for path in text)
    sizes = tokens, forecast.words, forecast.cells, work.run_cells // work.runs
    return forecast, Layout(*sizes, length / found["sample"].corpus_tokens)


def write_sparse(folder, sample, size):
    folder.mkdir()
    with sample.open("rb") as file:
        head = file.read(1 << 16)
    for number, start in enumerate(range(0, size, FILE_BYTES)):
        with (folder / f"{number:05}.txt").open("wb") as file:
            file.write(head)
            file.truncate(min(FILE_BYTES, size - start))


def main():
    from dask.utils import parse_bytes
    from distributed import LocalCluster, SchedulerPlugin

    from covec.store.counts import open_counts
    from covec.store.files import Store
    from covec.train.cluster.memory import Budget
    from generated import token_count, write_corpus

    class MostTasks(SchedulerPlugin):
        most = 0

        def update_graph(self, scheduler, **_):
            self.most = max(self.most, len(scheduler.tasks))

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tokens", nargs="?", type=token_count, default=220 * 10**9)
    parser.add_argument("--words", type=int, default=1_200_000)
    parser.add_argument("--workers", type=int, default=512)
    parser.add_argument("--memory-limit", type=parse_bytes, default="8GB")
    options = parser.parse_args()
    budget = options.memory_limit, 1, options.workers
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.ERROR}
    with (
        tempfile.TemporaryDirectory() as name,
        LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster,
    ):
        text, corpus, store = write_corpus(Path(name), 10**7), f"{name}/corpus", f"{name}/store"
        forecast, layout = planned(text, options.tokens, options.words, Budget(*budget))
        write_sparse(Path(corpus), text[0], round(options.tokens * layout.bytes_a_token))
        cluster.scheduler.add_plugin(watcher := MostTasks())
        job = json.dumps([corpus, store, cluster.scheduler_address, budget, layout])
        run = measure(*PYTHON, __file__, "--drive", job)
        counts, result = open_counts(Store(store)), json.loads(run.output)
    rows = {
        "Tokens": sum(source.tokens for source in counts.sources),
        "Words": counts.size,
        "Cells": counts.cells,
        "Blocks": len(counts.blocks),
        **{f"Tasks: {task.lstrip('_')}": count for task, count in result["tasks"].items()},
        "Most tasks in the scheduler at once": watcher.most,
        "Peak MB of the driver": result["peak"] / MB,
        "Peak MB of the planner and scheduler": usage()["peak"] / MB,
        "Seconds of the simulation": run.seconds,
        "Projected peak GB on disk": forecast.peak_disk / GB,
        "Projected GB kept": forecast.final_disk / GB,
    }
    print_table(["", "Simulated"], [[name, f"{value:,.0f}"] for name, value in rows.items()])


if __name__ == "__main__":
    drive(*json.loads(sys.argv[2])) if sys.argv[1:2] == ["--drive"] else main()
