"""The tutorial's files, all generated: company reports, and the catalogue and log of a shop."""

import csv
import random
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from pathlib import Path

from covec.contract.errors import BadInputError
from covec.train import synthetic

_FIRST_REPORTS, _LATER_REPORTS, _DOCUMENTS = 3000, 300, 500
_SHOPPERS = 2000
_BRANDS = ("Alder", "Birch", "Cedar")
# Each department's goods, in the order in which shoppers tend to buy them.
_DEPARTMENTS = {
    "camping": ["tent", "sleeping bag", "stove", "kettle", "lantern", "rucksack"],
    "photography": ["camera", "memory card", "lens", "tripod", "flash", "strap"],
    "coffee": ["grinder", "beans", "filter", "jug", "mug", "scale"],
    "cycling": ["bicycle", "helmet", "lock", "pump", "lights", "bell"],
    "painting": ["easel", "canvas", "paints", "brushes", "palette", "varnish"],
    "gardening": ["spade", "gloves", "seeds", "hose", "shears", "trellis"],
}


def _sku(good: str, brand: str) -> str:
    return f"{good.replace(' ', '-')}-{brand[0].lower()}"


def _products() -> Iterator[tuple[str, ...]]:
    for department, goods in _DEPARTMENTS.items():
        for good in goods:
            for brand in _BRANDS:
                yield _sku(good, brand), f"{brand} {good}", department, brand


def _events() -> Iterator[tuple[str, ...]]:
    rng = random.Random(0)
    for shopper in range(_SHOPPERS):
        time = datetime(2025, 1, 1) + timedelta(minutes=rng.randrange(90 * 24 * 60))
        goods, favourite = rng.choice(list(_DEPARTMENTS.values())), rng.choice(_BRANDS)
        for good in goods:
            if rng.random() < 0.75:
                brand = favourite if rng.random() < 0.7 else rng.choice(_BRANDS)
                time += timedelta(minutes=rng.randrange(1, 600))
                yield f"u{shopper}", _sku(good, brand), time.isoformat()


def _write_table(path: Path, header: str, rows: Iterable[Iterable[str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header.split(), *rows])


def write_sample_data(folder: Path) -> list[str]:
    """Fill a new or empty folder. Returns the names of the files."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise BadInputError(f"{folder} is not an empty folder; name a new one")
    files = synthetic.write_corpus(folder, _FIRST_REPORTS + _LATER_REPORTS)
    reports = files.corpus.read_text("utf-8").splitlines(keepends=True)
    for path in set(files) - {files.analogies}:
        path.unlink()
    (folder / "reports.txt").write_text("".join(reports[:_FIRST_REPORTS]), "utf-8")
    (folder / "more-reports.txt").write_text("".join(reports[_FIRST_REPORTS:]), "utf-8")
    documents = ((f"r{at + 1}", text.strip()) for at, text in enumerate(reports[:_DOCUMENTS]))
    _write_table(folder / "documents.csv", "id text", documents)
    _write_table(folder / "products.csv", "sku title department brand", _products())
    _write_table(folder / "events.csv", "user item time", _events())
    in_stock = [f"{sku}\n" for sku, *_, brand in _products() if brand != _BRANDS[0]]
    (folder / "in-stock.txt").write_text("".join(in_stock), "utf-8")
    return sorted(path.name for path in folder.iterdir())
