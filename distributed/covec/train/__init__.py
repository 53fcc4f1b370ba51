"""Training on Dask: corpus → tokens → counts → factors → a published version."""

from covec.train.api import count, find_phrases, plan, train, update
from covec.train.forecast.result import Forecast
from covec.train.ingest.given import Files, Texts
from covec.train.job.handle import Job, jobs

__all__ = [
    "Files",
    "Forecast",
    "Job",
    "Texts",
    "count",
    "find_phrases",
    "jobs",
    "plan",
    "train",
    "update",
]
