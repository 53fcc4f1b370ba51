"""A version in memory, ready for queries."""

import logging
import time
from dataclasses import dataclass

from covec.contract.errors import CovecError
from covec.model import Model
from covec.server.settings import Settings
from covec.server.telemetry import Metrics, fields
from covec.store.versions import Version
from covec.v1 import embedding_pb2 as pb

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Served:
    """A request holds one from start to end, so no reply mixes versions."""

    model: Model
    version: Version
    model_version: pb.ModelVersion
    warm_kinds: frozenset[str]  # the kinds of search whose arrays are in memory

    @property
    def name(self) -> str:
        return self.model_version.name


def load(name: str, metrics: Metrics, mapped: bool, settings: Settings, version: Version) -> Served:
    started = time.monotonic()
    try:
        model = Model(version, mapped=mapped, recall=settings.recall)
        model.warm(read_only=settings.read_only)
        model.neighbors_batch(model.words[:1])  # a version that loads but cannot answer is refused
        warm_kinds = frozenset(model.info()["search"])
    except Exception:
        metrics.loads.labels(name, "failed").inc()
        raise
    metrics.loads.labels(name, "loaded").inc()
    seconds = round(time.monotonic() - started, 3)
    log.info("loaded", extra=fields(model=name, version=version.number, seconds=seconds))
    parent = version.description.parent or 0
    model_version = pb.ModelVersion(
        name=name, version=version.number, space=model.space, parent=parent
    )
    return Served(model, version, model_version, warm_kinds)


def is_same_version(one: Version, other: Version | None) -> bool:
    # Not by number: a store that is deleted and made again counts from 1.
    return other is not None and one.arrays == other.arrays


def without_traceback(error: Exception) -> CovecError:
    """The error without its traceback, whose frames would keep a half-loaded model alive."""
    if isinstance(error, CovecError):
        return type(error)(str(error))
    return CovecError(f"cannot load the version: {type(error).__name__}: {error}")
