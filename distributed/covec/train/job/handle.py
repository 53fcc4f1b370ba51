"""The handle of a job. All that it knows comes from the store, so any machine can hold one."""

import logging
import time
from typing import Any

from covec.contract.errors import BadInputError, NotFoundError
from covec.model import Model
from covec.settings.declaring import Location
from covec.store.files import Mark, Store
from covec.store.jobs import JobRecord, Status, list_jobs
from covec.store.versions import open_version

_POLL_SECONDS = 0.25
_RESTART_SECONDS = 15  # for Dask to start a detached driver again after its worker dies

log = logging.getLogger(__name__)


class Job:
    def __init__(self, store: Location, id: str | None = None) -> None:
        """The job with this id, or else the store's latest."""
        opened = Store(store)
        opened.require()
        self._is_named = id is not None
        if id is None:
            if not (records := list_jobs(opened)):
                raise NotFoundError(f"{opened} has no jobs")
            id = records[-1].id
        self._record = JobRecord(opened, id)
        self.id = id
        self.status()

    def __repr__(self) -> str:
        return f"Job({self._record.store.url!r}, {self.id!r})"

    def status(self) -> Status:
        return self._record.status()

    def wait(self, timeout: float | None = None) -> Model | None:
        """The version that the job published; None if it only counted. Raises the job's error."""
        started = alive = time.monotonic()
        while True:
            status, now = self.status(), time.monotonic()
            if status.state == "running":
                alive = now
            elif not (status.may_restart and now - alive < _RESTART_SECONDS):
                break
            if timeout is not None and now - started > timeout:
                raise TimeoutError(f"job {self.id} is still running after {timeout:g} s")
            time.sleep(_POLL_SECONDS)
        for warning in status.warnings if status.detached else ():
            log.warning("%s", warning)
        status.raise_unless_succeeded()
        if status.version is None:
            return None
        return Model(open_version(self._record.store, status.version))

    def cancel(self) -> None:
        """Stop the job, and return once it has stopped. What it has finished is kept."""
        if self.status().is_finished:
            raise BadInputError(f"job {self.id} has already finished")
        self._record.store.create(self._record.key("cancel"), Mark())
        while self._record.is_running():
            time.sleep(_POLL_SECONDS)

    def resume(self, *, detach: bool = False, **cluster: Any) -> "Job":
        """Continue from the last finished piece or half-sweep.

        Takes `client`, `scheduler`, `workers` and `memory_limit`, as `train` does.
        """
        from covec.train.cluster.connection import Cluster
        from covec.train.job import launch

        if not self._is_named and self.status().abandoned:
            # A command that was refused since does not hide the job that was left unfinished.
            earlier = [job for job in jobs(self._record.store.url) if not job.status().abandoned]
            if earlier and earlier[-1].status().is_resumable:
                return earlier[-1].resume(detach=detach, **cluster)
        if not self.status().is_finished:
            launch.resume(self._record, Cluster(**cluster, detach=bool(detach)))
        return self


def jobs(store: Location) -> list[Job]:
    """A store's jobs, oldest first."""
    opened = Store(store)
    opened.require()
    return [Job(store, record.id) for record in list_jobs(opened)]
