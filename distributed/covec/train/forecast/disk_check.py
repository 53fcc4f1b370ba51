"""Refuses a job that the store's disk is known not to hold. On a mere estimate, it only warns."""

import contextlib
import logging
import os
import shutil
from dataclasses import replace
from pathlib import Path

from covec.contract.errors import BadInputError, CovecError
from covec.store.counts import find_counts, open_counts
from covec.store.files import Store
from covec.store.versions import open_version
from covec.train.cluster.connection import Cluster
from covec.train.forecast import costs, documents
from covec.train.forecast.growth import Growth, Size
from covec.train.forecast.result import size_text
from covec.train.forecast.sample import take_sample
from covec.train.forecast.workers import expected_budget
from covec.train.forecast.workload import Workload, workload_of
from covec.train.request import Request

_PACKED_TOKENS_A_BYTE, _PLAIN_TOKENS_A_BYTE = 1.0, 0.3
_REPEATS = 4  # a sample does not show that all of a corpus is there so many times
_SURE_SHARE = 0.6  # of an estimate

log = logging.getLogger(__name__)


def free_bytes(store: Store) -> int | None:
    """None unless the store is, or would be, on a disk that says."""
    for folder in (Path(store.root), *Path(store.root).parents) if store.is_local else ():
        with contextlib.suppress(OSError):
            usage = shutil.disk_usage(folder)
            return usage.free if usage.total else None  # some mounts report nothing but zeros
    return None


def _known(store: Store, request: Request) -> Size:
    """A lower bound on the job's size, from the counts that it fits or adds to."""
    if request.counts:
        return Size(0, open_counts(store, request.counts).size, 0, 0)
    if request.parent:
        counts = open_counts(store, open_version(store, request.parent).description.counts)
        if request.files and set(counts.sources) <= set(request.kept):
            return Size(0, counts.size, counts.cells, 0)
    return Size(0, 0, 0, 0)


def _upper_bound(request: Request, known: Size) -> Workload:
    """A likely upper bound, from the files' sizes alone."""
    tokens = sum(
        file.size * (_PLAIN_TOKENS_A_BYTE if is_text else _PACKED_TOKENS_A_BYTE)
        for file in request.files
        for is_text in [file.is_plain and not file.file_name.endswith((".parquet", ".pq"))]
    )
    words, cells = round(20 * tokens**0.6), round(tokens * request.counting.window / 2)
    size = Size(round(tokens), known.words + words, known.cells + cells, 0)
    return Workload(request, size, run_cells=cells)


def _likely_and_least(request: Request, known: Size, cluster: Cluster) -> list[Workload]:
    if not request.files:
        return [Workload(request, known)] * 2
    sample = take_sample(request)
    growth = Growth(sample, request.counting, request.vocab)
    budget = expected_budget(cluster) if cluster.is_local else None

    def workload(tokens: int, distinct: int) -> Workload:
        work = workload_of(request, growth, distinct, budget)
        return replace(work, size=Size(tokens, *map(max, work.size[1:], known[1:])))

    return [
        workload(sample.corpus_tokens, sample.corpus_tokens),
        workload(sample.known_tokens, max(sample.known_tokens // _REPEATS, sample.tokens)),
    ]


def _reusable_bytes(store: Store, request: Request) -> int:
    """All that the store holds which may be part of the job's work."""
    # What the request builds on is not in its estimate, and counts of other files are of no use.
    others = {f"tokens/{source.id}" for source in request.kept}
    files = {(file.address, file.stamp) for file in request.files}
    for name in store.names("counts"):
        if counts := find_counts(store, name):
            counted = {(source.address, source.stamp) for source in counts.sources}
            if not files or not files <= counted:
                others.add(f"counts/{name}")
    kinds = ("tokens", "counts", "scratch") if files else ("scratch",)
    keys = {f"{kind}/{name}" for kind in kinds for name in store.names(kind)} - others
    return sum(
        os.path.getsize(os.path.join(folder, name))
        for key in keys
        for folder, _, names in os.walk(store.path(key))
        for name in names
    )


def require_disk(store: Store, request: Request, cluster: Cluster) -> None:
    if request.phrase_search == "list" or (free := free_bytes(store)) is None:
        return
    try:
        if request.documents:
            likely = least = documents.peak_disk_bytes(store, request, free)
        elif costs.disk(_upper_bound(request, known := _known(store, request))).peak <= free:
            return
        else:
            works = _likely_and_least(request, known, cluster)
            likely, least = (costs.disk(work).peak for work in works)
        reusable = _reusable_bytes(store, request)
    except (CovecError, OSError):  # if it matters, the job will meet it too and say where
        return
    shortage = (
        f"about {size_text(likely - reusable)} on the disk of {store}, "
        f"which has {size_text(free)} free"
    )
    if _SURE_SHARE * least - reusable > free:
        raise BadInputError(
            f"the job needs {shortage}; free some, choose another --store, or give less text "
            "(--no-disk-check starts it anyway)"
        )
    if likely - reusable > free:
        log.warning("The job may need %s; if it runs out, free some and resume it", shortage)
