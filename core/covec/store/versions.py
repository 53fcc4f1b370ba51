"""Numbered immutable versions, and the pointer to the current one.

Reading needs only `versions/` and `current/`. A version's arrays, by name:

    words                    text (V,)        in the order of the word ids
    vectors                  float32 (V, d)   what queries report
    counts                   int64 (V,)       optional: word frequencies
    W, C                     float32 (V, d)   optional, with the biases: the factors
    b, b_context             float32 (V,)
    C_earlier, b_earlier     as C and b_context   optional: at high quality, the earlier contexts
    row_sums, column_sums    float64 (V,)     optional: the marginals of the counts
    ngrams, ngram_vectors    text (G,), float32 (G, d)   optional: spelling
"""

import contextlib
import logging
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from covec.contract.errors import BadInputError, DamagedStoreError, NotFoundError
from covec.settings.baselines import BASELINES, Baseline
from covec.settings.declaring import Location, added
from covec.settings.training import Counting, Fitting
from covec.store.arrays import ArrayReader, ArrayRef
from covec.store.counts import Counts, find_counts
from covec.store.files import Store, unique_name
from covec.store.records import JsonObject, Record, from_json
from covec.store.schedule import Schedule
from covec.text.tokenizer import Tokenizer

_POINTER = "current"

log = logging.getLogger(__name__)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class Training:
    objective: list[float] | None = added(None)  # after each sweep or epoch
    rank: int | None = added(None)
    seconds: dict[str, float] | None = added(None)  # spent in each stage
    objective_kind: str | None = added(None)  # "exact", "estimated" or "partial"
    schedule: Schedule | None = added(None)


@dataclass(frozen=True)
class Description:
    """What a version says of itself."""

    origin: str  # the command that made it
    tokenizer: Tokenizer
    vectors: str  # what `vectors` was made from: "word" (W), "sum" (W + C) or "given"
    # Its origin's settings, as they were used, side by side. `Version` has them as records.
    settings: JsonObject = field(default_factory=dict)
    space: str = field(default_factory=unique_name)
    parent: int | None = None
    counts: str | None = None  # the id of the counts that it was fitted to
    job: str | None = None
    training: Training = field(default_factory=Training)
    chosen: Fitting | None = added(None)  # as given to `train`, before anything was derived
    least_format: int = added(1)  # of a release that reads it rightly; an older one refuses it


@dataclass(frozen=True)
class Manifest:
    created: str
    description: Description
    arrays: dict[str, ArrayRef]

    @property
    def FORMAT(self) -> int:
        return self.description.least_format


@dataclass(frozen=True)
class _Promotion:
    version: int
    time: str


@dataclass(frozen=True)
class Version(Manifest):
    store: Store
    number: int

    @property
    def size(self) -> int:
        return self.arrays["vectors"].length

    @property
    def dim(self) -> int:
        return self.arrays["vectors"].shape[1]

    @property
    def has_factors(self) -> bool:
        return "W" in self.arrays and "C" in self.arrays

    def require_factors(self, purpose: str) -> None:
        if not self.has_factors:
            raise BadInputError(
                f"{purpose} needs context vectors, and version {self.number} has none; "
                "train a version, or import one as glove-binary or npz with W and C"
            )

    # Settings are checked on first use, so a later release's objective does not stop lookups.

    @cached_property
    def counting(self) -> Counting:
        """The defaults, where the counts were imported."""
        return self._settings(Counting)

    @cached_property
    def fitting(self) -> Fitting | None:
        """None unless covec's own solver fitted it."""
        return self._settings(Fitting) if "objective" in self.description.settings else None

    @cached_property
    def baseline(self) -> Baseline | None:
        kind = BASELINES.get(self.description.settings.get("baseline", ""))
        return self._settings(kind) if kind else None

    def _settings(self, kind: type[Record]) -> Record:
        return from_json(self.description.settings, kind, f"version {self.number}")

    def find_counts(self) -> Counts | None:
        """Those that it was fitted to, if the store still keeps them."""
        counts_id = self.description.counts
        return None if counts_id is None else find_counts(self.store, counts_id)

    def why_no_counts(self) -> str:
        if self.description.counts is None:
            return f"version {self.number} was not fitted to counts in this store"
        return f"the store no longer keeps the counts of version {self.number}"

    def chunks(self, name: str) -> Iterator[NDArray[Any]]:
        yield from self.reader(name).chunks()

    def reader(self, name: str) -> ArrayReader:
        return ArrayReader(self.store, self.arrays[name])

    def read(self, name: str) -> NDArray[Any]:
        return self.reader(name).whole()

    def verify(self) -> None:
        for name in self.arrays:
            for _ in self.chunks(name):
                pass


def folder_of(number: int) -> str:
    return f"versions/{number:08}"


def find_version(store: Store, number: int) -> Version | None:
    manifest = store.find(f"{folder_of(number)}/manifest.json", Manifest)
    return None if manifest is None else Version(**vars(manifest), store=store, number=number)


def list_versions(store: Store) -> list[Version]:
    found = []
    for number in store.numbers("versions"):
        try:
            found.append(find_version(store, number))
        except DamagedStoreError as error:
            log.warning("Skipping version %d: %s", number, error)
    return [version for version in found if version is not None]


def current_number(store: Store) -> int | None:
    entry = store.last(_POINTER, _Promotion)
    return None if entry is None else entry.version


def promoted_numbers(store: Store) -> Iterator[int]:
    """The number of each version that has been current, once, latest first."""
    seen = set()
    for entry in reversed(store.numbers(_POINTER)):
        with contextlib.suppress(DamagedStoreError):
            number = store.read(f"{_POINTER}/{entry:08}.json", _Promotion).version
            if number not in seen:
                seen.add(number)
                yield number


def ever_current(store: Store) -> Iterator[Version]:
    """Each version that has been current and can still be opened, latest first."""
    for number in promoted_numbers(store):
        with contextlib.suppress(DamagedStoreError):
            if version := find_version(store, number):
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


def point_to(version: Version, check: Callable[[], None]) -> None:
    version.store.append(_POINTER, _Promotion(version.number, now()), check)


def delete_version(store: Store, number: int) -> None:
    # The manifest goes first, so that an interrupted removal leaves no half of a version.
    store.delete(f"{folder_of(number)}/manifest.json")
    store.delete(folder_of(number))
