"""What a person needs in order to approve a version, beside the one that it would replace."""

import os
from dataclasses import dataclass, field, replace
from typing import Self

from covec.evaluate.changes import ScoreChange
from covec.evaluate.check import read_checks
from covec.evaluate.diff import Comparison, Moved
from covec.evaluate.report.settings import shown_settings
from covec.evaluate.retrieval_sets import read_search_sets
from covec.evaluate.sequences import read_sequence_sets
from covec.evaluate.testsets import TestSet
from covec.evaluate.verdicts import recorded_checks
from covec.settings.declaring import Chosen, Locations
from covec.settings.documents import Judging
from covec.settings.reading import Layout
from covec.store.documents import has_documents
from covec.store.versions import Version

_SAMPLE = 30


@dataclass(frozen=True)
class VersionSummary:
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
    kind: str
    old: VersionSummary
    new: VersionSummary
    same_space: bool
    settings: list[tuple[str, str, str]]  # those that differ: the name, old and new
    scores: list[ScoreChange]
    compared: int
    drift: float | None
    neighbor_overlap: float | None
    added: Sample
    gone: Sample
    moved: list[Moved]
    titles: dict[str, str] = field(default_factory=dict)  # that the versions store

    @property
    def words(self) -> set[str]:
        """All that it names."""
        around = ((each["word"], *each["before"], *each["after"]) for each in self.moved)
        return set().union(self.added.words, self.gone.words, *around)


def kind_of(version: Version) -> str:
    """What it was trained on: "text", "sequences" or "documents"."""
    kind = version.description.settings.get("kind")
    return kind if kind in ("sequences", "documents") else "text"


def read_checks_for(version: Version | None, paths: Locations, layout: Layout) -> list[TestSet]:
    """As `update --check` would read them: for a sequence model, they hold sequences."""
    if version and has_documents(version):
        return read_search_sets(paths, Judging())
    if version and kind_of(version) == "sequences":
        return read_sequence_sets(paths, Chosen(vars(layout)), version)
    return read_checks(paths, layout)


def with_recorded_checks(given: list[TestSet], old: Version, new: Version) -> list[TestSet]:
    """The given test sets, then any others that the jobs which made the versions checked."""
    tests = list(given)
    for test in (*recorded_checks(new), *recorded_checks(old)):
        if all(test["rows"] != other["rows"] for other in tests):
            tests.append(test)
    return tests


def _changed_settings(old: Version, new: Version) -> list[tuple[str, str, str]]:
    before, after = (shown_settings(each.description.settings, digits=3) for each in (old, new))
    both = ((name, before[name], after[name]) for name in after if name in before)
    return [(name, was, now) for name, was, now in both if was != now]


def review(old: Version, new: Version, changes: Comparison, scores: list[ScoreChange]) -> Review:
    added, gone = (
        Sample(len(words), words[:_SAMPLE]) for words in (changes["added"], changes["gone"])
    )
    return Review(
        store=new.store.root.rpartition("/")[2],
        kind=kind_of(new),
        old=VersionSummary.of(old),
        new=VersionSummary.of(new),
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
