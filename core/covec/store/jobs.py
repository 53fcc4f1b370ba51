"""A job as the store records it, under `jobs/<id>/`."""

import logging
import re
from dataclasses import dataclass, field, replace

from covec.contract.errors import (
    BadInputError,
    CheckFailedError,
    CovecError,
    DamagedStoreError,
    NotFoundError,
    RetryableError,
)
from covec.store.files import Store
from covec.store.lease import live_holder

log = logging.getLogger(__name__)


class JobCancelledError(CovecError):
    def __str__(self) -> str:
        return f"job {self.args[0]} was cancelled; `covec resume` continues it"


@dataclass(frozen=True)
class Status:
    id: str
    command: str
    submitted: str
    # running, succeeded, rejected (published, but a check kept it from becoming current),
    # failed, cancelled or interrupted
    state: str = "running"
    detached: bool = False
    stage: str | None = None
    done: int = 0  # of the stage's tasks
    total: int = 0
    seconds_left: float | None = None  # in the stage
    sweep: int | None = None  # the last that finished
    objective: float | None = None
    objectives: list[float] = field(default_factory=list)  # after each sweep so far
    seconds: dict[str, float] = field(default_factory=dict)  # spent in each stage
    counts: str | None = None
    version: int | None = None
    warnings: list[str] = field(default_factory=list)  # of a detached job, for whoever waits
    error: str | None = None
    exit_status: int | None = None  # of the error
    abandoned: bool = False  # it failed for good: it was refused, or its inputs were pruned
    objective_kind: str | None = None  # "exact", "estimated" or "partial"

    @property
    def is_finished(self) -> bool:
        """Whether nothing is left to resume."""
        return self.state in ("succeeded", "rejected")

    @property
    def is_resumable(self) -> bool:
        return not (self.is_finished or self.abandoned)

    @property
    def may_restart(self) -> bool:
        """Whether its driver vanished from a cluster, which may start it again."""
        return self.detached and self.state == "interrupted" and self.error is None

    def abandoned_with(self, error: CovecError) -> "Status":
        return replace(
            self, state="failed", error=str(error), exit_status=error.exit_status, abandoned=True
        )

    def raise_unless_succeeded(self) -> None:
        if self.state == "cancelled":
            raise JobCancelledError(self.id)
        if self.state == "interrupted":
            cause = (
                self.error
                if self.exit_status == RetryableError.exit_status
                else "`covec resume` continues it"
            )
            raise RetryableError(f"job {self.id} was interrupted; {cause}")
        if self.state != "succeeded":
            kinds = (
                each
                for each in (BadInputError, CheckFailedError)
                if each.exit_status == self.exit_status
            )
            raise next(kinds, CovecError)(self.error)


@dataclass(frozen=True)
class JobRecord:
    store: Store
    id: str

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_.:+=@-]{0,199}", self.id):
            raise BadInputError(
                f"{self.id!r} cannot be a job id; use up to 200 letters, digits and _ . : + = @ -, "
                "starting with a letter or digit"
            )

    @property
    def lease_name(self) -> str:
        return f"job {self.id}"

    @property
    def scratch(self) -> str:
        return f"scratch/{self.id}"

    def key(self, name: str) -> str:
        return f"jobs/{self.id}/{name}.json"

    def save(self, status: Status) -> None:
        self.store.replace(self.key("status"), status)

    def saved_status(self) -> Status | None:
        return self.store.find(self.key("status"), Status)

    def restarted(self) -> Status:
        saved = self.store.read(self.key("status"), Status)
        return replace(saved, state="running", error=None, exit_status=None)

    def is_running(self) -> bool:
        holder = live_holder(self.store)
        return holder is not None and holder.name == self.lease_name

    def status(self) -> Status:
        # The lease is read first: a driver saves its outcome before it lets go.
        running = self.is_running()
        status = self.saved_status()
        if status is None:
            raise NotFoundError(f"{self.store} has no job {self.id}; `covec jobs` lists them")
        if status.state == "running" and not running and not self.is_running():
            state = "cancelled" if self.is_cancelled() else "interrupted"
            return replace(status, state=state, seconds_left=None)
        return status

    def is_cancelled(self) -> bool:
        return self.store.has(self.key("cancel"))


def list_jobs(store: Store) -> list[JobRecord]:
    """The store's jobs, oldest first."""
    saved = []
    for name in store.names("jobs"):
        try:
            if status := JobRecord(store, name).saved_status():
                saved.append((status.submitted, name))
        except DamagedStoreError as error:
            log.warning("Skipping job %s: %s", name, error)
    return [JobRecord(store, job_id) for _, job_id in sorted(saved)]
