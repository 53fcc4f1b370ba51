"""What a job on documents will need, from a sample of them."""

import bisect
import math
import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from covec.contract.errors import BadInputError
from covec.io import notices
from covec.model.documents.passages import split_passages
from covec.model.documents.terms import Analyzer
from covec.store.documents import DocumentSettings
from covec.store.files import Store
from covec.store.versions import open_version
from covec.train.cluster.memory import MB, Budget
from covec.train.documents.blocks import BLOCK_LENGTH
from covec.train.documents.fitting import refinement_steps
from covec.train.documents.reading import reader_of
from covec.train.documents.stop_words import stop_words_of
from covec.train.documents.term_vectors import SAMPLE_POSTINGS, require_memory
from covec.train.forecast.costs import worker_memory
from covec.train.forecast.excerpts import Sampler
from covec.train.forecast.result import Forecast
from covec.train.forecast.timing import STARTING_SECONDS
from covec.train.request import Request

_SAMPLE_BYTES = 8 << 20
_LIMITS = range(10 * MB, 10**14, 10 * MB)

# Bytes.
_STORED_TEXT_SHARE, _STORED_POSTING, _SCRATCH_POSTING = 0.42, 2.2, 6
_MOST_DISK_A_BYTE = 100  # of a compressed file of short lines, each of which gets a vector
_DOCUMENT, _TERM = 8, 14
_DRIVER, _DRIVER_DOCUMENT, _DRIVER_TERM = 260 * MB, 140, 330
_DRIVER_VECTOR_ENTRY = 8  # it holds the terms' vectors, and a copy while it writes them

# Seconds of one core of a recent server. Those of fitting and embedding are for each dimension.
_FIT_POSTING, _FIT_TERM, _FIT_STEP = 1.2e-9, 60e-9, 50e-6
_EMBEDDED_POSTING, _EMBEDDED_PASSAGE = 0.2e-9, 10e-9
_WRITTEN_BYTE = 4e-9
_MERGED_SHARE = 0.3  # the driver's merging of terms, beside the workers' counting


class Extent(NamedTuple):
    """A corpus's size, and what one core takes for it."""

    sampled_tokens: int
    tokens: int
    documents: int
    passages: int
    postings: int
    terms: int
    text_bytes: int
    reading_seconds: float
    counting_seconds: float

    def words(self, settings: DocumentSettings) -> int:
        return min(self.terms, settings.max_vocab)


def _sampled_texts(request: Request, enters_csv: bool) -> tuple[list[str], list[float]]:
    """Documents, and how many each stands for."""
    reader, texts, weights = reader_of(request), list[str](), list[float]()
    sampler = Sampler(request.reading, enters_csv=enters_csv)
    with notices.collecting():  # the job will give them, with their true places
        for file, times, _ in sampler.excerpts(request.files, _SAMPLE_BYTES):
            texts += (document.text for document in reader.of_file(file) if document.text)
            weights += [times] * (len(texts) - len(weights))
    return texts, weights


def measure_extent(request: Request) -> Extent:
    assert request.documents is not None
    settings = request.documents.settings
    stop_words, started = stop_words_of(settings.language), time.thread_time()
    try:
        texts, weights = _sampled_texts(request, enters_csv=True)
    except BadInputError:  # perhaps an excerpt began within a quoted field
        texts, weights = _sampled_texts(request, enters_csv=False)
    read = time.thread_time()
    documents = [list(split_passages(text, settings.passage_length)) for text in texts]
    passages = [passage for document in documents for passage in document]
    tokenizer = request.tokenizer.suited_to("\n".join(passages[:: 1 + len(passages) // 2000]))
    counted = Analyzer(tokenizer, settings.language, stop_words).count(passages)
    if not counted.counts.nnz:
        raise BadInputError(
            "the sample of the corpus holds no words; check its path, format and columns"
        )
    seconds = np.array([read - started, time.thread_time() - read])
    times = np.repeat(weights, list(map(len, documents)))
    sampled, tokens = len(counted.split.places), np.diff(counted.split.starts) @ times
    # By Heaps' law, whose exponent is the share of the terms that were seen once.
    holding = np.bincount(counted.counts.indices)
    terms = np.count_nonzero(holding) * (tokens / sampled) ** np.mean(holding[holding > 0] == 1)
    sizes = (
        tokens,
        sum(weights),
        times.sum(),
        np.diff(counted.counts.indptr) @ times,
        terms,
        np.array([len(passage.encode()) for passage in passages]) @ times,
    )
    return Extent(sampled, *map(round, sizes), *(seconds * tokens / sampled).tolist())


def disk_bytes(extent: Extent, settings: DocumentSettings) -> tuple[int, int]:
    """At the peak, when the version has been written beside the scratch data, and at the end."""
    vectors = settings.dim * (2 * extent.passages + 4 * extent.words(settings))
    names = _DOCUMENT * extent.documents + _TERM * extent.terms
    final = vectors + names + _STORED_TEXT_SHARE * extent.text_bytes
    final += _STORED_POSTING * extent.postings
    scratch = vectors + 4 * names + extent.text_bytes + _SCRATCH_POSTING * extent.postings
    return round(final + scratch), round(final)


def peak_disk_bytes(store: Store, request: Request, free: int) -> int:
    """Without the files' share, if they are too small to be worth a sample."""
    assert request.documents is not None
    indexing, needed = request.documents, 0
    if sum(file.size for file in request.files) * _MOST_DISK_A_BYTE > free:
        needed = disk_bytes(measure_extent(request), indexing.settings)[0]
    if request.parent is not None and not indexing.removed_patterns:
        # An update writes its parent's vectors again, twice, unless its files replace them.
        passages, dim = open_version(store, request.parent).arrays["passage_vectors"].shape
        needed = max(needed, 4 * dim * (passages - len(indexing.removed_ids)))
    return needed


def _stage_seconds(
    extent: Extent, settings: DocumentSettings, readers: int, cores: int
) -> dict[str, float]:
    tasks = min(math.ceil(extent.text_bytes / BLOCK_LENGTH), cores)
    share = min(1, SAMPLE_POSTINGS / extent.postings)
    fitting = _FIT_POSTING * share * extent.postings + _FIT_TERM * extent.words(settings)
    fitting += _FIT_STEP * refinement_steps(round(share * extent.passages))
    embedding = _EMBEDDED_POSTING * extent.postings + _EMBEDDED_PASSAGE * extent.passages
    return {
        "read": extent.reading_seconds / min(readers, cores),
        "count": extent.counting_seconds * (1 / tasks + _MERGED_SHARE),
        "fit": settings.dim * fitting,
        "embed": settings.dim * embedding / tasks,
        "publish": _WRITTEN_BYTE * disk_bytes(extent, settings)[0],
    }


def forecast_documents(request: Request, budget: Budget, readers: int, cores: int) -> Forecast:
    assert request.documents is not None
    extent, settings = measure_extent(request), request.documents.settings

    def objection(limit: int) -> str | None:
        try:
            words = extent.words(settings)
            require_memory(replace(budget, limit=limit), words, settings.dim, extent.postings)
        except BadInputError as error:
            return f"the workers are too small: {error}"
        return None

    least = _LIMITS[bisect.bisect_left(_LIMITS, True, key=lambda limit: not objection(limit))]
    stages = _stage_seconds(extent, settings, readers, cores)
    peak_disk, final_disk = disk_bytes(extent, settings)
    driver = _DRIVER + _DRIVER_DOCUMENT * extent.documents + _DRIVER_TERM * extent.terms
    return Forecast(
        sampled_tokens=extent.sampled_tokens,
        tokens=extent.tokens,
        words=extent.words(settings),
        cells=extent.postings,
        threads=budget.cluster_threads,
        seconds=STARTING_SECONDS + sum(stages.values()),
        stage_seconds=stages,
        memory_limit=budget.limit,
        least_worker_memory=least,
        worker_memory=worker_memory(least, 0, 0),
        driver_memory=driver + _DRIVER_VECTOR_ENTRY * extent.words(settings) * settings.dim,
        peak_disk=peak_disk,
        final_disk=final_disk,
        free_disk=None,
        warnings=list(filter(None, [objection(budget.limit)])),
    )
