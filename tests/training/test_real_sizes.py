"""A corpus that is large by the shipped constants, none of which these tests change."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest

from covec.store.schedule import Schedule
from covec.store.versions import open_target
from covec.train import count, plan, train
from covec.train.cluster.connection import Cluster

TOPICS, DIM = 20, 14


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """A word's topic is its number modulo TOPICS, and most words of a line share one."""
    rng = np.random.default_rng(0)
    ranks = (150 * rng.pareto(0.8, (70_000, 25))).astype(np.int64) % 20_000
    topical = ranks - ranks % TOPICS + rng.integers(TOPICS, size=(len(ranks), 1))
    ranks = np.where(rng.random(ranks.shape) < 0.5, topical, ranks)
    path = tmp_path_factory.mktemp("large") / "corpus.txt"
    path.write_text("".join(" ".join(map("w{}".format, row)) + "\n" for row in ranks.tolist()))
    return path


def precision(model):
    """The share of words, common and rare, whose nearest word is of their topic."""
    pairs = ((word, model.neighbors(word, k=1, exact=True)[0].word) for word in model.words[::10])
    return np.mean([(int(one[1:]) - int(other[1:])) % TOPICS == 0 for one, other in pairs])


def test_the_shipped_schedule_comes_close_to_the_exact_solver(corpus, store, client):
    count(corpus, store=store, client=client)
    options = {"store": store, "client": client, "dim": DIM, "subwords": False}
    fast, exact = train(**options), train(solver="exact", sweeps=5, **options)
    shipped, oracle = (open_target(f"{store}@{n}").description.training for n in (1, 2))

    taken = shipped.schedule
    assert taken.head_words and taken.curvature_row_cells and taken.precision == "bfloat16"
    steps = {"first_steps": DIM + 1, "steps": DIM + 1, "step_tolerance": 1e-5}
    assert oracle.schedule == Schedule(**steps) and len(shipped.objective) == 2
    assert shipped.objective[-1] == pytest.approx(oracle.objective[-1], rel=0.005)
    assert precision(exact) > 0.8 and precision(fast) > precision(exact) - 0.03


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("is_least", [True, False], ids=["least limit", "ample limit"])
def test_planned_memory_is_near_a_workers_peak(corpus, store, is_least):
    options = {"dim": DIM, "sweeps": 1}
    limit = plan(corpus, workers=1, **options).least_worker_memory if is_least else 2_000_000_000
    forecast = plan(corpus, workers=1, memory_limit=limit, **options)
    with Cluster(workers=1, memory_limit=limit).connect() as own:
        train(corpus, store=store, client=own, **options)
        [status] = own.run(Path.read_text, Path("/proc/self/status")).values()
    peak = 1024 * int(re.search(r"VmHWM:\s*(\d+)", status)[1])
    assert peak < limit
    assert 0.9 < forecast.worker_memory / peak < 1.6  # on so small a job, the plan errs high
