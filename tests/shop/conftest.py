"""A small shop: people keep to one of four aisles, and mostly take the item after their last."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from covec.train import train
from covec.train.cluster.connection import Cluster

AISLES = ["tea", "tools", "toys", "books"]
PER_AISLE = 12
START, DAY = 1_704_067_200, 86_400  # 2024-01-01
LOG = {"group_by": "user", "order_by": "time"}


def make_log(users=400, days=60):
    """Each user comes twice. In the last ten days, every visit starts with `toys-3`."""
    rng, rows = np.random.default_rng(0), []
    for user in range(users):
        aisle = AISLES[user % len(AISLES)]
        for day in rng.choice(days, 2, replace=False):
            places = rng.integers(PER_AISLE) + rng.choice([1, 2], 3, p=[0.85, 0.15]).cumsum()
            items = ["toys-3"] * int(day >= days - 10) + [
                f"{aisle}-{n % PER_AISLE}" for n in places
            ]
            times = START + day * DAY + 60 * np.arange(len(items))
            rows += [(f"u{user}", *event) for event in zip(items, times, strict=True)]
    return pd.DataFrame(rows, columns=["user", "item", "time"])


def make_catalog(*new):
    skus = [*(f"{aisle}-{n}" for aisle in AISLES for n in range(PER_AISLE)), *new]
    rows = [(sku, f"Item{at} x{at}", sku.split("-")[0], at + 0.99) for at, sku in enumerate(skus)]
    return pd.DataFrame(rows, columns=["sku", "title", "aisle", "price"])


@pytest.fixture(scope="package")
def client():
    with Cluster().connect() as connected:
        yield connected


@pytest.fixture(scope="package")
def shop(client, tmp_path_factory):
    """Its store must not be changed."""
    folder, log = tmp_path_factory.mktemp("shop"), make_log()
    log.to_csv(folder / "log.csv", index=False)
    make_catalog("tea-new", "tools-new", "odd-new").to_csv(folder / "items.csv", index=False)

    def trained(events, store, **options):
        return train(events, store=store, client=client, **{"dim": 16, **LOG, **options})

    model = trained(folder / "log.csv", folder / "store", catalog=folder / "items.csv")
    return SimpleNamespace(
        folder=folder,
        store=folder / "store",
        log=log,
        model=model,
        train=trained,
        make_log=make_log,
        make_catalog=make_catalog,
    )
