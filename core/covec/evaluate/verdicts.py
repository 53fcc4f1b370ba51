"""What a version's own job decided about it, as the store records it."""

import os
from dataclasses import dataclass, field
from typing import Literal

from covec.evaluate.testsets import TestSet
from covec.store.jobs import JobRecord, Status
from covec.store.versions import Version, promoted_numbers

# "running" and "unfinished" describe the job: it has published the version, and no verdict yet.
CheckState = Literal["passed", "rejected", "running", "unfinished"]


@dataclass(frozen=True)
class Verdict:
    check: CheckState | None  # None if there was no check, or there is no record of one
    reason: str | None  # of a rejection
    was_current: bool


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


def recorded_checks(version: Version) -> list[TestSet]:
    """The test sets that the version's job was to check it on."""
    job = version.description.job
    saved = job and version.store.find(JobRecord(version.store, job).key("request"), _Submission)
    return saved.request.promotion.checks if saved else []


def job_status(version: Version) -> Status | None:
    if not (job := version.description.job):
        return None
    record = JobRecord(version.store, job)
    saved = record.saved_status()
    return record.status() if saved and saved.state == "running" else saved


def check_state(status: Status | None) -> CheckState | None:
    if status is None:
        return None
    if status.state == "succeeded":
        return "passed" if "check" in status.seconds else None
    if status.state == "rejected":
        return "rejected"
    return "running" if status.state == "running" else "unfinished"


def verdict_on(version: Version) -> Verdict:
    status, reason = job_status(version), None
    if status and status.state == "rejected" and status.error:
        reason = status.error.removeprefix(
            f"version {version.number} was published but is not current: "
        )
        for test in recorded_checks(version):  # the verdict gets passed around, so no paths
            reason = reason.replace(test["name"], os.path.basename(test["name"]))
    return Verdict(check_state(status), reason, version.number in promoted_numbers(version.store))
