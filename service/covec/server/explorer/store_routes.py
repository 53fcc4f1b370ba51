"""The routes of a model's store: its versions, jobs and sets, which need no loaded version."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import cast

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from covec.contract.errors import BadInputError, NotFoundError
from covec.evaluate.report import drawing
from covec.evaluate.report.comparison import Rendered, render_comparison
from covec.evaluate.review import Review, VersionSummary
from covec.evaluate.sequences import SequenceSet
from covec.evaluate.testsets import TestSet
from covec.evaluate.verdicts import CheckState, check_state, job_status
from covec.formats.labels import labels_among
from covec.server.core.admission import AdmissionControl
from covec.server.explorer.background import BackgroundResults, Pending, run_in_process
from covec.server.explorer.tasks import ComparisonTask
from covec.server.http.routing import json_reply
from covec.store.files import Store
from covec.store.jobs import JobRecord, Status, list_jobs
from covec.store.sets import list_sets
from covec.store.versions import (
    Version,
    current_number,
    find_version,
    list_versions,
    promoted_numbers,
)


@dataclass(frozen=True)
class LineageEntry(VersionSummary):
    parent: int | None
    check: CheckState | None
    was_current: bool


@dataclass(frozen=True)
class Lineage:
    current: int | None
    versions: list[LineageEntry]  # oldest first


@dataclass(frozen=True)
class Job:
    status: Status
    curve: drawing.Curve | None  # of the objective by sweep


@dataclass(frozen=True)
class Jobs:
    total: int
    jobs: list[Job]  # newest first


def _number(request: Request, name: str, default: int | None = None) -> int:
    text = request.query_params.get(name, str(default))
    if not (text.isascii() and text.isdecimal() and len(text) < 10):
        raise BadInputError(f"give ?{name}= as a whole number")
    return int(text)


def _lineage(store: Store, _: Request) -> Lineage:
    current, promoted = current_number(store), set(promoted_numbers(store))
    entries = [
        LineageEntry(
            **vars(VersionSummary.of(version)),
            parent=version.description.parent,
            check=check_state(job_status(version)),
            was_current=version.number in promoted,
        )
        for version in list_versions(store)
    ]
    return Lineage(current, entries)


@functools.lru_cache(16)
def _names_in(store: str, files: frozenset[str]) -> list[str]:
    """A set's name decides its file's, so the sets, which can be large, are seldom read."""
    return [each.name for each in list_sets(store)] if files else []


def _set_names(store: Store, _: Request) -> list[str]:
    return _names_in(store.url, frozenset(store.names("sets")))


def _job(record: JobRecord) -> Job:
    status = record.status()
    values = status.objectives
    # A job of the first release left its objectives in its version alone.
    if not values and status.version and (version := find_version(record.store, status.version)):
        values = version.description.training.objective or []
    return Job(status, drawing.curve(values) if values else None)


def _jobs(store: Store, request: Request) -> Jobs:
    records = list_jobs(store)[::-1]
    return Jobs(len(records), list(map(_job, records[: _number(request, "limit", len(records))])))


def _version(store: Store, number: int) -> Version:
    if version := find_version(store, number):
        return version
    raise NotFoundError(f"there is no version {number}; it may have been pruned")


class StoreRoutes:
    def __init__(
        self, labels: Mapping[str, Mapping[str, str]], tests: Mapping[str, list[TestSet]]
    ) -> None:
        """`labels` and `tests` are those of each model, by its name."""
        self._labels, self._tests = labels, tests
        self._reviews = BackgroundResults[Review]()

    def routes(self, admission: AdmissionControl) -> list[BaseRoute]:
        works = {
            "versions": _lineage,
            "jobs": _jobs,
            "sets": _set_names,
            "comparison": self._comparison,
        }
        return [_store_route(admission, path, work) for path, work in works.items()]

    def _comparison(self, store: Store, request: Request) -> Pending[Rendered]:
        old, new = (_version(store, _number(request, name)) for name in ("old", "new"))
        model = request.path_params["model"]
        tests = cast(list[SequenceSet], self._tests[model])
        task = ComparisonTask(store.url, old.number, new.number, tests)
        # Not by number: a store that is deleted and made again counts from 1.
        key = store.url, old.arrays["vectors"].key, new.arrays["vectors"].key
        pending = self._reviews.poll(key, lambda: run_in_process(task, Review))
        if (found := pending.result) is None:
            return Pending(None, pending.seconds)
        labels = labels_among(self._labels[model], found.words)
        return Pending(render_comparison(found, old, new, labels), pending.seconds)


def _store_route(
    admission: AdmissionControl, path: str, work: Callable[[Store, Request], object]
) -> Route:
    async def endpoint(request: Request) -> Response:
        with admission.call(path.title()) as call:
            name = request.path_params["model"]
            if (source := admission.registry.sources.get(name)) is None:
                raise NotFoundError(f"there is no model {name[:80]!r}")
            return await call.in_thread(lambda: json_reply(work(source.store, request)))

    return Route(f"/explorer/{{model}}/{path}", endpoint)
