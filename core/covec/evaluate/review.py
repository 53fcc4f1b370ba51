"""What a person needs in order to approve a version, beside the one that it would replace."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self, cast

from covec.contract.errors import BadInputError
from covec.evaluate.before_after import Case, history_cases, opening, search_cases
from covec.evaluate.changes import ScoreChange
from covec.evaluate.check import read_checks
from covec.evaluate.diff import Comparison, Moved
from covec.evaluate.leaks import leaked_share
from covec.evaluate.report.settings import shown_settings
from covec.evaluate.retrieval_sets import read_search_sets
from covec.evaluate.sequences import SequenceSet, read_sequence_sets
from covec.evaluate.testsets import TestSet
from covec.evaluate.verdicts import recorded_checks
from covec.model.model import Model, catalog_of, documents_of, version_of, vocabulary_of
from covec.settings.declaring import Chosen, Locations
from covec.settings.documents import Judging
from covec.settings.events import Holdout
from covec.settings.reading import Layout
from covec.store.documents import document_count, has_documents
from covec.store.versions import Version

_SAMPLE = 30
# Stored among the settings, though nobody chose them. `root` is a path.
_DERIVED = re.compile(
    r"(input_digest|root|fitted_documents|scoring\.(next|later|catalog\.source))\b"
)


@dataclass(frozen=True)
class VersionSummary:
    version: int
    space: str
    size: int  # words, items or documents
    dim: int
    origin: str
    created: str

    @classmethod
    def of(cls, version: Version) -> Self:
        said = version.description
        size = document_count(version) if has_documents(version) else version.size
        return cls(version.number, said.space, size, version.dim, said.origin, version.created)


@dataclass(frozen=True)
class Sample:
    count: int
    words: list[str]  # the first few


@dataclass(frozen=True)
class Leak:
    version: int
    test: str
    share: float  # of the events that the test asks for, which the version was trained on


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
    cases: list[Case]
    leaks: list[Leak]
    titles: dict[str, str] = field(default_factory=dict)  # that the versions store

    @property
    def words(self) -> set[str]:
        """All that it names."""
        around = ((each["word"], *each["before"], *each["after"]) for each in self.moved)
        answered = ((*case.history, *case.before, *case.after) for case in self.cases)
        return set().union(self.added.words, self.gone.words, *around, *answered)


def kind_of(version: Version) -> str:
    """What it was trained on: "text", "sequences" or "documents"."""
    kind = version.description.settings.get("kind")
    return kind if kind in ("sequences", "documents") else "text"


def read_checks_for(version: Version | None, paths: Locations, chosen: Chosen) -> list[TestSet]:
    """As `update --check` would read them: the kind of model decides what they hold."""
    if chosen.among(Holdout) and not paths:
        raise BadInputError("--after and --horizon split an event log; name it with --check")
    if not paths:
        return []
    if version and has_documents(version):
        return read_search_sets(paths, Judging())
    if version and kind_of(version) == "sequences":
        return read_sequence_sets(paths, chosen, version)
    return read_checks(paths, chosen.over(Layout()))


def with_recorded_checks(given: Sequence[TestSet], old: Version, new: Version) -> list[TestSet]:
    """The given test sets, then any others that the jobs which made the versions checked."""
    tests = list(given)
    for test in (*recorded_checks(new), *recorded_checks(old)):
        if all(test["rows"] != other["rows"] for other in tests):
            tests.append(test)
    return tests


def _changed_settings(old: Version, new: Version) -> list[tuple[str, str, str]]:
    before, after = (shown_settings(each.description.settings, digits=3) for each in (old, new))
    both = ((name, before[name], after[name]) for name in after if name in before)
    return [(name, was, now) for name, was, now in both if was != now and not _DERIVED.match(name)]


def _documents_only_in(model: Model, other: Model) -> list[str]:
    ids = documents_of(model).ids
    return list(ids[documents_of(other).rows(ids.tolist()) < 0])


def _leaks(versions: Sequence[Version], tests: list[TestSet]) -> list[Leak]:
    return [
        Leak(version.number, os.path.basename(test["name"]), share)
        for version in versions
        for test in tests
        if (share := leaked_share(version, cast(SequenceSet, test).get("targets", [])))
    ]


def _stored_titles(model: Model, keys: set[str]) -> dict[str, str]:
    if has_documents(version_of(model)):
        documents = documents_of(model)
        rows = zip(keys, documents.rows(keys).tolist(), strict=True)
        return {
            id: title for id, row in rows if row >= 0 and (title := opening(documents.text(row)))
        }
    titles, ids = catalog_of(model).titles, vocabulary_of(model).ids
    return {key: titles[ids[key]] for key in keys if titles and key in ids and titles[ids[key]]}


def review(
    before: Model,
    after: Model,
    changes: Comparison,
    tests: list[TestSet],
    scores: list[ScoreChange],
) -> Review:
    old, new = version_of(before), version_of(after)
    kind = kind_of(new) if kind_of(new) == kind_of(old) else "text"
    added, gone, moved, cases = changes["added"], changes["gone"], changes["moved"], []
    if kind == "documents":  # whose words are stems, of little interest to a reader
        added, gone = _documents_only_in(after, before), _documents_only_in(before, after)
        moved, cases = [], search_cases(before, after, tests)
    elif kind == "sequences" and old.has_factors and new.has_factors:
        cases = history_cases(before, after, tests)
    found = Review(
        store=new.store.root.rpartition("/")[2],
        kind=kind,
        old=VersionSummary.of(old),
        new=VersionSummary.of(new),
        same_space=changes["same_space"],
        settings=_changed_settings(old, new),
        scores=[replace(score, name=os.path.basename(score.name.rstrip("/"))) for score in scores],
        compared=changes["compared"],
        drift=changes["drift"],
        neighbor_overlap=changes["neighbor_overlap"],
        added=Sample(len(added), added[:_SAMPLE]),
        gone=Sample(len(gone), gone[:_SAMPLE]),
        moved=moved,
        cases=cases,
        leaks=_leaks((new, old), tests),
    )
    titles = _stored_titles(before, found.words) | _stored_titles(after, found.words)
    return replace(found, titles=titles)
