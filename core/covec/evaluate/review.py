"""What a person needs in order to approve a version, beside the one that it would replace."""

import os
from dataclasses import dataclass, field, replace
from typing import Self

from covec.evaluate.changes import ScoreChange
from covec.evaluate.check import read_checks
from covec.evaluate.diff import Comparison, Moved
from covec.evaluate.retrieval_sets import read_search_sets
from covec.evaluate.sequences import read_sequence_sets
from covec.evaluate.testsets import TestSet
from covec.settings.declaring import Chosen, Locations
from covec.settings.documents import Judging
from covec.settings.reading import Layout
from covec.store.documents import has_documents
from covec.store.jobs import JobRecord
from covec.store.versions import Version

_SAMPLE = 30


@dataclass(frozen=True)
class Side:
    version: int
    space: str
    words: int
    dim: int
    origin: str
    created: str

    @classmethod
    def of(cls, version: Version) -> Self:
        said = version.description
        return cls(
            version.number, said.space, version.size, version.dim, said.origin, version.created
        )


@dataclass(frozen=True)
class Sample:
    count: int
    words: list[str]  # the first few


@dataclass(frozen=True)
class Review:
    store: str  # its name alone: a page gets passed around, and an address may hold a secret
    sequences: bool
    old: Side
    new: Side
    same_space: bool
    settings: list[tuple[str, str, str]]  # those that differ: the name, old and new
    scores: list[ScoreChange]
    compared: int
    drift: float | None
    neighbor_overlap: float | None
    added: Sample
    gone: Sample
    moved: list[Moved]

    @property
    def words(self) -> set[str]:
        """All that it names."""
        around = ((each["word"], *each["before"], *each["after"]) for each in self.moved)
        return set().union(self.added.words, self.gone.words, *around)


# Of a job's request, only as much as leads to its test sets.
@dataclass(frozen=True)
class _Promotion:
    checks: list[TestSet] = field(default_factory=list)


@dataclass(frozen=True)
class _Request:
    promotion: _Promotion = field(default_factory=_Promotion)


@dataclass(frozen=True)
class _Submission:
    request: _Request


def is_of_sequences(version: Version) -> bool:
    return version.counting.kind == "sequences"


def read_checks_for(version: Version | None, paths: Locations, layout: Layout) -> list[TestSet]:
    """As `update --check` would read them: for a sequence model, they hold sequences."""
    if version and has_documents(version):
        return read_search_sets(paths, Judging())
    if version and is_of_sequences(version):
        return read_sequence_sets(paths, Chosen({"quoting": layout.quoting}), version)
    return read_checks(paths, layout)


def with_recorded_checks(given: list[TestSet], old: Version, new: Version) -> list[TestSet]:
    """The given test sets, then any others that the jobs which made the versions checked."""
    tests = list(given)
    for version in (new, old):
        job = version.description.job
        saved = job and version.store.find(
            JobRecord(version.store, job).key("request"), _Submission
        )
        for test in saved.request.promotion.checks if saved else ():
            if all(test["rows"] != other["rows"] for other in tests):
                tests.append(test)
    return tests


def _changed_settings(old: Version, new: Version) -> list[tuple[str, str, str]]:
    def shown(value: object) -> str:
        if value is None:
            return "unset"
        return f"{value:.3g}" if isinstance(value, float) else str(value)

    before, after = old.description.settings, new.description.settings
    both = ((name, shown(before[name]), shown(after[name])) for name in after if name in before)
    return [(name, was, now) for name, was, now in both if was != now]


def review(old: Version, new: Version, changes: Comparison, scores: list[ScoreChange]) -> Review:
    added, gone = (
        Sample(len(words), words[:_SAMPLE]) for words in (changes["added"], changes["gone"])
    )
    return Review(
        store=new.store.root.rpartition("/")[2],
        sequences=is_of_sequences(new),
        old=Side.of(old),
        new=Side.of(new),
        same_space=changes["same_space"],
        settings=_changed_settings(old, new),
        scores=[replace(score, name=os.path.basename(score.name)) for score in scores],
        compared=changes["compared"],
        drift=changes["drift"],
        neighbor_overlap=changes["neighbor_overlap"],
        added=added,
        gone=gone,
        moved=changes["moved"],
    )
