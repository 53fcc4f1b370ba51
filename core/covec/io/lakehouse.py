"""Delta Lake, Iceberg and Hudi folders, whose Parquet files may hold rows that were deleted.

Such a table keeps replaced files until it is vacuumed, and only its metadata says which are live.
Its files are read as any others if that metadata shows all of them to be live, and else refused.
"""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import unquote

from covec.contract.errors import BadInputError

_PARTITIONS = r"(?:[^/=]+=[^/]*/)*"
_DELTA_LOG_FILE = re.compile(r"(\d{20})\.(json|checkpoint\..*)")
_ICEBERG_METADATA = re.compile(r"v?(\d+)\b.*\.metadata\.json")
_HUDI_BASE_FILE = re.compile(r"(.*)_[\d-]+_\d+\.parquet")


def _names(filesystem: Any, folder: str) -> list[str]:
    """Empty if it is no folder, or is above what the user may read."""
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
        return sorted(
            posixpath.basename(p.rstrip("/")) for p in filesystem.ls(folder, detail=False)
        )
    return []


def _delta_actions(filesystem: Any, log: str) -> Iterator[dict[str, Any]]:
    """Those of the last checkpoint, and of each commit after it."""
    import pyarrow.parquet as pq

    entries = list(filter(None, map(_DELTA_LOG_FILE.fullmatch, _names(filesystem, log))))
    start = max((each[1] for each in entries if each[2].endswith(".parquet")), default="")
    for entry in entries:
        if entry[1] == start and entry[2].endswith(".parquet"):
            with filesystem.open(f"{log}/{entry[0]}", "rb") as file:
                columns = ["add.path", "add.deletionVector"]
                yield from pq.ParquetFile(file).read(columns).to_pylist()
        elif entry[1] > start and entry[2] == "json":
            lines = filesystem.cat_file(f"{log}/{entry[0]}").splitlines()
            # A commit may remove a file and add it again with a deletion vector.
            yield from sorted(map(json.loads, filter(None, lines)), key=lambda act: "add" in act)


def _is_delta_live(filesystem: Any, root: str, files: list[str]) -> bool:
    live, is_empty = set(), True
    for action in _delta_actions(filesystem, f"{root}_delta_log"):
        if added := action.get("add"):
            is_empty = False
            live.add(unquote(added["path"]))
        if (gone := action.get("remove") or added) and (not added or added.get("deletionVector")):
            live.discard(unquote(gone["path"]))
    return live.issuperset(files) and not is_empty


def _is_iceberg_live(filesystem: Any, root: str, _files: list[str]) -> bool:
    versions = filter(None, map(_ICEBERG_METADATA.fullmatch, _names(filesystem, f"{root}metadata")))
    latest = max(versions, key=lambda name: int(name[1]))[0]
    table = json.loads(filesystem.cat_file(f"{root}metadata/{latest}"))
    summaries = {each["snapshot-id"]: each["summary"] for each in table["snapshots"]}
    summary = summaries[table["current-snapshot-id"]]
    stored = sum(path.endswith(".parquet") for path in filesystem.find(f"{root}data"))
    has_deletes = int(summary.get("total-delete-files", 0))
    return stored == int(summary["total-data-files"]) and not has_deletes


def _is_hudi_live(filesystem: Any, root: str, files: list[str]) -> bool:
    timeline = _names(filesystem, f"{root}.hoodie") + _names(filesystem, f"{root}.hoodie/timeline")
    if any(name.endswith((".deltacommit", ".replacecommit")) for name in timeline):
        return False
    # Each write to a group of rows makes a new file under the group's id.
    return len({_HUDI_BASE_FILE.sub(r"\1", file) for file in files}) == len(files)


class _TableFormat(NamedTuple):
    name: str
    metadata: str  # a folder in the table's root
    marks: str  # matches a name in that folder
    layout: str  # matches the path from the root to a data file's folder
    is_live: Callable[[Any, str, list[str]], bool]
    export: str  # Python that gives the live rows as a frame


_TABLE_FORMATS = (
    _TableFormat(
        "a Delta Lake",
        "_delta_log",
        _DELTA_LOG_FILE.pattern,
        rf"(?:\w\w/)?{_PARTITIONS}",
        _is_delta_live,
        "polars.read_delta",
    ),
    _TableFormat(
        "an Iceberg",
        "metadata",
        _ICEBERG_METADATA.pattern,
        r"data/.*",
        _is_iceberg_live,
        "polars.scan_iceberg",
    ),
    _TableFormat(
        "a Hudi",
        ".hoodie",
        r"hoodie\.properties",
        rf"(?:[^/]+/){{0,3}}{_PARTITIONS}",
        _is_hudi_live,
        "Spark or Daft",
    ),
)


def check_lakehouse_files(
    filesystem: Any, paths: Iterable[str], prefix: str, *, in_archive: bool = False
) -> set[str]:
    """Refuses Parquet files with dead rows. Returns the metadata folders of their tables.

    `prefix` makes a path of the file system into an address, for the message.
    """
    by_folder = defaultdict(list)
    for path in paths:
        if path.endswith(".parquet"):
            by_folder[posixpath.dirname(path)].append(path)
    tables: dict[tuple[str, _TableFormat], list[str]] = defaultdict(list)
    for folder, files in by_folder.items():
        parts = [f"{part}/" for part in folder.split("/")] if folder else []
        # Only an archive has a root with no name. In an object store, that is the list of buckets.
        for depth in range(0 if in_archive else 1, len(parts) + 1):
            root, inner = "".join(parts[:depth]), "".join(parts[depth:])
            for format in (each for each in _TABLE_FORMATS if re.fullmatch(each.layout, inner)):
                tables[root, format] += (inner + posixpath.basename(file) for file in files)
    metadata = set()
    for (root, format), files in tables.items():
        folder = f"{root}{format.metadata}"
        if not any(re.fullmatch(format.marks, name) for name in _names(filesystem, folder)):
            continue
        metadata.add(folder)
        with suppress(ValueError, LookupError, TypeError):  # metadata that we cannot follow
            if format.is_live(filesystem, root, files):
                continue
        raise BadInputError(
            f"{(prefix + root).rstrip('/')} is {format.name} table, and its files may hold rows "
            "that were deleted or replaced; "
            f"export its live rows to plain Parquet, as with {format.export}, "
            "or give them to Python's train as a data frame"
        )
    return metadata
