"""Training on Dask: corpus → tokens → counts → factors → a published version."""

from covec.train.api import count, train, update
from covec.train.job import Job, jobs

__all__ = ["Job", "count", "jobs", "train", "update"]
