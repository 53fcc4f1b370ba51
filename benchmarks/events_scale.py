"""Two workers of 2 GB on a generated event log, from CSV files to a published version.

python benchmarks/events_scale.py [--millions 10 100] [--catalog] [--keep FOLDER] [--FLAG NUMBER]...
python benchmarks/events_scale.py --same-bits
"""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

from covec.store.versions import open_target
from harness import COVEC, measure, print_table
from scale import report, run

DAYS, EVENTS_AN_ITEM, EVENTS_A_USER, EVENTS_A_VISIT = 20, 100, 20, 6
CRAWLER_SHARE = 0.05  # of all events, made by one user who reads the catalogue without a pause
FIRST_DAY = 1_700_006_400_000  # in milliseconds


def one_day(day, events, items, users):
    """Visits start at a Zipfian or at a uniform item, and wander among those listed near it."""
    rng = np.random.default_rng(day)
    is_first = np.append(True, rng.random(events - 1) < 1 / EVENTS_A_VISIT)
    visit, firsts = np.cumsum(is_first) - 1, np.flatnonzero(is_first)

    def within_visits(steps):
        totals = np.cumsum(steps)
        return totals - totals[firsts][visit]

    draws = rng.random(len(firsts))
    entry = np.where(rng.random(len(firsts)) < 0.5, items**draws * 7919, items * draws).astype(int)
    item = (entry[visit] + within_visits(np.rint(rng.laplace(2, 5, events)).astype(int))) % items
    user = rng.integers(1, users, len(firsts))[visit]
    time = rng.integers(0, 86_400_000, len(firsts))[visit]
    time += within_visits(rng.integers(1000, 120_000, events))
    crawled = int(CRAWLER_SHARE * events)
    user[:crawled], time[:crawled] = 0, np.linspace(0, 86_399_999, crawled)
    item[:crawled] = (day * crawled + np.arange(crawled)) % items
    order = rng.permutation(events)
    time += FIRST_DAY + day * 86_400_000
    return pa.table({"user": user[order], "item": item[order], "time": time[order]})


def write_log(folder, events):
    """A file a day, with its rows shuffled. Files that are there already are kept."""
    folder.mkdir(parents=True, exist_ok=True)
    for day in range(DAYS):
        if not (file := folder / f"day-{day:02}.csv").exists():
            table = one_day(day, events // DAYS, events // EVENTS_AN_ITEM, events // EVENTS_A_USER)
            csv.write_csv(table, file)
    return folder


def write_catalog(file, items):
    """Items that are listed near each other share a category. One in twenty is not in the log."""
    rng, ids = np.random.default_rng(0), np.arange(items + items // 20)
    places = ids % items

    def named(prefix, numbers):
        return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")

    def zipfian(prefix, count):
        return named(prefix, (count ** rng.random(len(ids))).astype(int))

    words = [named("kind", places // 20 % 30_000), *(zipfian("word", 50_000) for _ in range(4))]
    categories = named("department", places * 30 // items), named("shelf", places // 200)
    columns = {
        "title": pc.binary_join_element_wise(*words, " "),
        "categories": pc.binary_join_element_wise(*categories, "|"),
        "brand": zipfian("brand", items // 50),
    }
    csv.write_csv(pa.table({"item": ids, **columns}), file)
    return file


def same_bits(work, events=2_000_000):
    """One log, with times to the minute so that many tie, as three sets of files and workers."""
    log = one_day(0, events, events // EVENTS_AN_ITEM, events // EVENTS_A_USER)
    log = log.set_column(2, "time", [log["time"].to_numpy() // 60_000 * 60_000])
    shuffled = log.take(np.random.default_rng(1).permutation(events))
    csv.write_csv(log.sort_by("time"), work / "sorted.csv")
    csv.write_csv(shuffled, work / "shuffled.csv")
    (work / "seven").mkdir()
    for at, rows in enumerate(np.array_split(np.arange(events), 7)):
        parquet.write_table(shuffled.take(rows), work / "seven" / f"{at}.parquet")
    flags = "--group-by", "user", "--order-by", "time", "--session-gap", "30m", "--sweeps", 2
    flags += "--catalog", write_catalog(work / "items.csv", events // EVENTS_AN_ITEM)
    # The smaller workers have to sort in several ranges.
    runs = ("sorted.csv", 1, "4GB"), ("shuffled.csv", 1, "800MB"), ("seven", 3, "800MB")
    first, rows = None, []
    for name, workers, limit in runs:
        cluster, store = ("--workers", workers, "--memory-limit", limit), work / f"{name}.covec"
        measure(*COVEC, "train", work / name, "--store", store, *flags, *cluster)
        bits = {array: ref.hash for array, ref in open_target(store).arrays.items()}
        bits["weights"] = open_target(store).description.settings["scoring"]
        first = first or bits
        rows.append([name, f"{workers} of {limit}", bits["W"], "yes" if bits == first else "NO"])
    print_table(["Log", "Workers", "Hash of W", "Every array as in the first row"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--millions", nargs="+", type=int, default=[10, 100], help="of events")
    parser.add_argument("--catalog", action="store_true", help="train with a catalogue")
    parser.add_argument("--keep", type=Path, help="leave the logs and the stores here")
    parser.add_argument("--same-bits", action="store_true", help="compare runs on one log instead")
    options, extra = parser.parse_known_args()
    pairs = zip(extra[::2], extra[1::2], strict=True)
    settings = {flag[2:].replace("-", "_"): json.loads(value) for flag, value in pairs}
    if options.same_bits:
        with tempfile.TemporaryDirectory() as name:
            same_bits(Path(name))
        return
    for millions in options.millions:
        with tempfile.TemporaryDirectory() as name:
            work = options.keep or Path(name)
            log = write_log(work / f"{millions}M", millions * 10**6)
            shutil.rmtree(store := work / f"{millions}M.covec", ignore_errors=True)
            columns = {"group_by": "user", "order_by": "time", "session_gap": "30m"}
            if options.catalog:
                items = millions * 10**6 // EVENTS_AN_ITEM
                columns["catalog"] = str(write_catalog(work / f"{millions}M-items.csv", items))
            report(f"{millions}M events", run(str(log), store, 2, "2GB", columns | settings))


if __name__ == "__main__":
    main()
