"""The releases' records, and the files and stores that their recorded calls name."""

import datetime
import shutil
from pathlib import Path

import fsspec
import yaml

FIXTURES = Path(__file__).parents[1] / "fixtures"
# By commit, oldest first: both of the first two call themselves 0.1.0.
RELEASES = {"7d3f047": FIXTURES / "release-0.1", "cc37847": FIXTURES / "release-cc37847"}
_RECORDS = RELEASES | {"format-3": FIXTURES / "format-3"}

TEXTS = {"memory://text/a.txt": (60, 0), "memory://text/b.txt": (30, 60)}
LOGS = {"memory://log/a.csv": (60, 0), "memory://log/b.csv": (30, 60)}
SETTINGS = {"dim": 4, "window": 3, "min_count": 2, "sweeps": 4, "tolerance": 0}
COLUMNS = {"group_by": "user", "item_column": "sku", "order_by": "time", "session_gap": "30m"}


def recorded(release, name):
    """One of a release's records. It is empty if the release had nothing of that kind."""
    path = _RECORDS[release] / f"{name}.yaml"
    return yaml.safe_load(path.read_text("utf-8")) if path.exists() else {}


def unpack(name, folder, release="7d3f047"):
    store = folder / f"{name}.covec"
    shutil.unpack_archive(_RECORDS[release] / "stores" / f"{name}.zip", store)
    return store


def lines(count, first=0):
    """Lines on three topics, made without a random generator, whose streams may change."""
    for line in range(first, first + count):
        words = [f"w{(line * 7 + at * at * (line % 5 + 1)) % 10 * 3 + line % 3}" for at in range(9)]
        yield " ".join([*words, ("Café", "New York", "exam\u00adple")[line % 3]])


def events(count, first=0):
    """A log in which each line is a session of one of 20 users, an hour after the line before."""
    yield "user,sku,time"
    for hour, line in enumerate(lines(count, first), first):
        for minute, item in enumerate(line.split()[:9]):
            time = datetime.datetime(2024, 1, 1) + datetime.timedelta(hours=hour, minutes=minute)
            yield f"u{hour % 20},{item},{time.isoformat()}"


def phrased_lines():
    """Text in which "New York" is frequent and rare enough to be found as a phrase."""
    for number, line in enumerate(lines(300)):
        yield line if number % 4 == 1 else line.replace(" New York", "")


def write_sources():
    """Files in memory, with a fixed date, have addresses and stamps that hold on any machine."""
    sources = {address: lines(*span) for address, span in TEXTS.items()}
    sources |= {address: events(*span) for address, span in LOGS.items()}
    for address, rows in sources.items():
        with fsspec.open(address, "w", encoding="utf-8", newline="\n") as file:
            file.writelines(f"{row}\n" for row in rows)
        written = fsspec.filesystem("memory").store[address.removeprefix("memory:/")]
        written.created = written.modified = datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC)


def set_scene(folder, release):
    """The stores and files that the recorded command lines name."""
    write_sources()
    for name in recorded(release, "answers"):
        unpack(name, folder, release)
    next(folder.glob("imported.covec/versions/*/*/vectors/c*")).write_bytes(b"damaged")
    (folder / "imported.covec").rename(folder / "damaged.covec")
    held_out = [f"u{n // 3},w{n // 3 + n % 3 * 3},2024-02-01T00:0{n % 3}:00" for n in range(60)]
    files = {
        "a.txt": lines(60),
        "b.txt": lines(30, 60),
        "a.csv": events(60),
        "b.csv": events(30, 60),
        "held.csv": ["user,sku,time", *held_out],
        "phrased.txt": phrased_lines(),
        "stock.txt": ["w7", "w10", "absent"],
        "uses.txt": ["w1 w4 novel w7 w10", "w4 novel w13"],
        "analogies.txt": [": topic", *(f"w{n} w{n + 3} w{n + 1} w{n + 4}" for n in range(12))],
        "pairs.txt": [f"w{n} w{n + gap} {9 - gap}" for n in range(8) for gap in (1, 3)],
        "relation.txt": [f"w{n} w{n + 3}" for n in range(12)],
        "groups.txt": [f"w{n} topic{n % 3}" for n in range(30)],
    }
    for name, rows in files.items():
        (folder / name).write_text("".join(f"{row}\n" for row in rows), "utf-8")
