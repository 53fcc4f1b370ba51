"""Numbered immutable versions, and the pointer to the current one.

Reading needs only `versions/` and `current/`. A version's arrays, by name:

    words                    text (V,)        in the order of the word ids
    vectors                  float32 (V, d)   what queries report
    counts                   int64 (V,)       optional: word frequencies
    W, C                     float32 (V, d)   optional, with the biases: the factors
    b, b_context             float32 (V,)
    row_sums, column_sums    float64 (V,)     optional: the marginals of the counts
    ngrams, ngram_vectors    text (G,), float32 (G, d)   optional: spelling
"""

import contextlib
import logging
import os
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from covec.contract.errors import CovecError, DamagedStoreError, NotFoundError
from covec.store.arrays import ArrayReader, ArrayRef, ArrayWriter
from covec.store.files import Document, Location, Store, rebuilt, unique_name

_POINTER = "current"

log = logging.getLogger(__name__)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class Description:
    """What a version says of itself."""

    origin: str  # the command that made it
    tokenizer: Document
    vectors: str  # what `vectors` was made from: "word" (W), "sum" (W + C) or "given"
    settings: Document = field(default_factory=dict)
    space: str = field(default_factory=unique_name)
    parent: int | None = None
    counts: str | None = None  # the id of the counts that it was fitted to
    job: str | None = None
    training: Document = field(default_factory=dict)  # objective by sweep, rank, stage times


@dataclass(frozen=True)
class Version:
    store: Store
    number: int
    created: str
    description: Description
    arrays: dict[str, ArrayRef]

    @property
    def size(self) -> int:
        return self.arrays["vectors"]["shape"][0]

    @property
    def dim(self) -> int:
        return self.arrays["vectors"]["shape"][1]

    def reader(self, name: str) -> ArrayReader:
        return ArrayReader(self.store, self.arrays[name])

    def read(self, name: str) -> NDArray[Any]:
        return self.reader(name).whole()

    def verify(self) -> None:
        for name in self.arrays:
            for _ in self.reader(name).chunks():
                pass


def _prefix(number: int) -> str:
    return f"versions/{number:08}"


def find_version(store: Store, number: int) -> Version | None:
    manifest = store.find(f"{_prefix(number)}/manifest.json")
    if manifest is None:
        return None
    description = rebuilt(Description, manifest["description"])
    return Version(store, number, manifest["created"], description, manifest["arrays"])


def list_versions(store: Store) -> list[Version]:
    found = []
    for number in store.numbers("versions"):
        try:
            found.append(find_version(store, number))
        except DamagedStoreError as error:
            log.warning("Skipping version %d: %s", number, error)
    return [version for version in found if version is not None]


def current_number(store: Store) -> int | None:
    entry = store.last(_POINTER)
    return None if entry is None else entry["version"]


def ever_current(store: Store) -> Iterator[Version]:
    """Each version that has been current and can still be opened, latest first."""
    seen = set()
    for entry in reversed(store.numbers(_POINTER)):
        with contextlib.suppress(DamagedStoreError):
            number = store.read(f"{_POINTER}/{entry:08}.json")["version"]
            if number not in seen and (version := find_version(store, number)):
                seen.add(number)
                yield version


def open_version(store: Store, number: int | None = None) -> Version:
    """The given version, or the current one."""
    wanted = current_number(store) if number is None else number
    if wanted is not None and (version := find_version(store, wanted)):
        return version
    held = ", ".join(str(version.number) for version in list_versions(store))
    if not held:
        store.require()
        raise NotFoundError(f"{store} has no version yet; train or import one")
    if wanted is None:
        raise NotFoundError(f"{store} has no current version; promote or name one of: {held}")
    raise NotFoundError(f"{store} has no version {wanted}; it has: {held}")


def parse_target(target: Location) -> tuple[Store, int | None]:
    """The parts of `STORE[@VERSION]`."""
    if match := re.fullmatch(r"(.+)@([0-9]+)", os.fspath(target), re.DOTALL):
        return Store(match[1]), int(match[2])
    return Store(target), None


def open_target(target: Location) -> Version:
    return open_version(*parse_target(target))


def point_to(version: Version) -> None:
    version.store.append(_POINTER, {"version": version.number, "time": now()})


def delete_version(store: Store, number: int) -> None:
    # The manifest goes first, so that an interrupted removal leaves no half of a version.
    store.delete(f"{_prefix(number)}/manifest.json")
    store.delete(_prefix(number))


class _FiniteWriter(ArrayWriter):
    def append(self, rows: NDArray[Any]) -> None:
        rows = np.asarray(rows, self._dtype)
        if rows.dtype.kind == "f" and not np.isfinite(rows).all():
            name = self._key.rpartition("/")[2]
            raise CovecError(f"{name} holds a value that is not finite; nothing was published")
        super().append(rows)


class Draft:
    """A version being written. Readers see nothing of it until `publish`."""

    def __init__(self, store: Store, number: int) -> None:
        self.store, self.number = store, number
        self.folder = f"{_prefix(number)}/{unique_name()}"
        self._writers: dict[str, ArrayWriter] = {}

    def array(self, name: str, shape: tuple[int, ...], dtype: DTypeLike) -> ArrayWriter:
        self._writers[name] = _FiniteWriter(self.store, f"{self.folder}/{name}", shape, dtype)
        return self._writers[name]

    def write(self, name: str, values: NDArray[Any]) -> None:
        self.array(name, values.shape, values.dtype).append(values)

    def publish(self, description: Description) -> Version:
        arrays = {name: writer.finish() for name, writer in self._writers.items()}
        self.store.flush(self.folder)
        manifest = {"created": now(), "description": asdict(description), "arrays": arrays}
        self.store.create(f"{_prefix(self.number)}/manifest.json", manifest)
        version = open_version(self.store, self.number)
        # Whichever attempt of the job wrote the manifest, the others' arrays are of no use.
        folder = version.arrays["words"]["key"].split("/")[2]
        self.store.delete_all_but(_prefix(self.number), {"claim.json", "manifest.json", folder})
        return version


@contextlib.contextmanager
def drafting(store: Store, owner: str | None = None) -> Iterator[Draft]:
    """Claim the next version number. An `owner` that was interrupted gets its number back."""
    claim = {"owner": owner or unique_name()}
    number = max(store.numbers("versions"), default=0)
    if store.find(f"{_prefix(number)}/claim.json") != claim or find_version(store, number):
        number += 1
        while not store.create(f"{_prefix(number)}/claim.json", claim):
            number += 1
    draft = Draft(store, number)
    try:
        yield draft
    except BaseException:
        with contextlib.suppress(CovecError):
            if find_version(store, number) is None:
                store.delete(draft.folder)
                if store.names(_prefix(number)) == ["claim.json"]:
                    store.delete(_prefix(number))
        raise
