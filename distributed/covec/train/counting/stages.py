"""The stages from a request's text to finished counts, each skipped where the store has it."""

import logging
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from covec.contract.errors import BadInputError
from covec.io.listing import FoundFile
from covec.settings.events import Events
from covec.store.arrays import ArrayRef, read_array, write_array, write_bare
from covec.store.counts import (
    Block,
    CountingMethod,
    Counts,
    find_counts,
    open_counts,
    save_counts,
)
from covec.store.events import open_log
from covec.store.files import Store, unique_name
from covec.store.records import as_json, digest
from covec.store.tokens import Dictionary, KeptSource, Piece, manifest_key, pieces_of
from covec.train.cluster.tasks import Runner
from covec.train.counting.listed import listed_words, write_words
from covec.train.counting.pairs import Matrix, block_edges, count_pairs
from covec.train.counting.vocabulary import build_vocabulary
from covec.train.ingest.events import keep_files
from covec.train.ingest.sessions import order_events
from covec.train.ingest.tokenising import tokenise
from covec.train.job.request import Request

_REVISION = 1  # raise it when the same tokens would count differently, so that none are reused

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Side:
    blocks: list[Block]
    sums: ArrayRef  # of its rows


def make_counts(runner: Runner, request: Request) -> Counts:
    store = runner.store
    if request.counts:
        return open_counts(store, request.counts)
    if request.events:
        sources, text = _kept_log(runner, request, request.events)
    else:
        sources, text = _kept_text(runner, request)
    tokens = sum(source.tokens for source in sources)
    counts_id = digest([_REVISION, text, request.counting, request.vocab])
    if found := find_counts(store, counts_id):
        log.info("Reusing the store's counts of these %s tokens", f"{tokens:,}")
        if request.events and not store.has(manifest_key(counts_id)):  # `prune --tokens` took them
            vocabulary = Dictionary(words=found.words, frequencies=found.frequencies)
            order_events(runner, counts_id, open_log(store, sources, request.events), vocabulary)
    else:
        save_counts(store, _count(runner, request, counts_id, sources))
    counts = open_counts(store, counts_id)
    _remove_strays(store, counts)
    log.info("%s", f"{tokens:,} tokens, {counts.size:,} words, {counts.cells:,} cells")
    return counts


def _kept_text(runner: Runner, request: Request) -> tuple[list[KeptSource], object]:
    """The request's sources, and what their tokens are known by."""
    sources = request.kept + tokenise(runner, request.files, request.reading, request.tokenizer)
    if not any(source.tokens for source in sources):
        raise BadInputError("the corpus holds no tokens; check its path, format and --text-column")
    return sources, sorted([source.id, source.span or ()] for source in sources)


def _kept_log(runner: Runner, request: Request, events: Events) -> tuple[list[KeptSource], object]:
    """The request's sources, and what their sessions are known by."""
    files = [FoundFile(file.address, file.size, file.stamp) for file in request.files]
    sources = request.kept + keep_files(runner, files, request.reading, events)
    if not any(source.tokens for source in sources):
        raise BadInputError("the log holds no events; check its path, and the columns' names")
    ids = [source.id for source in sources]
    return sources, [sorted(ids) if events.order_by else ids, events]


def _count(runner: Runner, request: Request, counts_id: str, sources: list[KeptSource]) -> Counts:
    store, settings, folder = runner.store, request.counting, f"counts/{counts_id}"
    kept_log = open_log(store, sources, request.events) if request.events else None
    pieces = list(kept_log.pieces if kept_log else pieces_of(store, sources))
    with runner.progress.stage("vocabulary"):
        allowed = listed = None
        if request.vocab is not None:
            listed = write_words(runner, folder, "vocab", request.vocab)
            allowed = listed_words(runner, request, pieces)
        vocabulary = build_vocabulary(runner, folder, pieces, settings, allowed)
    frequencies = read_array(store, vocabulary.frequencies)
    if not len(frequencies):
        among = " of --vocab" if allowed else ""
        raise BadInputError(
            f"no word{among} occurs {settings.min_count} time(s) or more; "
            "give more text, or lower --min-count"
        )
    if request.fitting:
        request.fitting.require_enough_words(len(frequencies), settings)
        runner.budget.fitting_cache(len(frequencies), request.fitting, 0)  # refuses before counting
    if kept_log:
        pieces = order_events(runner, counts_id, kept_log, vocabulary)

    edges = np.array(block_edges(frequencies, settings.window))
    stored = write_bare(store, f"{runner.scratch}/{unique_name()}", edges)
    stored = store.settle(f"{runner.scratch}/edges-{stored.hash}.json", stored)
    sides = [
        _count_side(
            runner,
            folder,
            pieces,
            frequencies,
            Matrix(vocabulary.words, stored, settings, is_transposed),
        )
        for is_transposed in ([False] if settings.is_symmetric else [False, True])
    ]
    reading = request.usual_reading or request.reading
    method = CountingMethod(**vars(settings), reading=reading, vocab=listed, events=request.events)
    return Counts(
        id=counts_id,
        words=vocabulary.words,
        frequencies=vocabulary.frequencies,
        capitals=vocabulary.capitals,
        row_sums=sides[0].sums,
        column_sums=sides[-1].sums,
        blocks=sides[0].blocks,
        transposed=None if settings.is_symmetric else sides[1].blocks,
        smallest=settings.weight(-settings.window) or settings.weight(settings.window),
        tokenizer=request.tokenizer,
        settings=as_json(method),
        sources=sources,
    )


def _count_side(
    runner: Runner, folder: str, pieces: list[Piece], frequencies: NDArray[np.int64], matrix: Matrix
) -> _Side:
    """It is recorded before its runs go, so a job that resumes on other workers needs none."""
    store, key = runner.store, f"{runner.scratch}/side-{digest(matrix)}.json"
    if (side := store.find(key, _Side)) is None:
        sums, blocks = np.zeros(len(frequencies)), []
        for finished in count_pairs(runner, folder, pieces, frequencies, matrix):
            rows = np.concatenate([np.arange(each.start, each.stop) for each in finished.blocks])
            sums[rows] = read_array(store, finished.sums)
            blocks += finished.blocks
        if not sums.any():
            raise BadInputError(
                "no two words of the vocabulary share a line, so there are no pairs"
            )
        blocks.sort(key=lambda block: block.start)
        side = store.settle(
            key, _Side(blocks, write_array(store, f"{folder}/{unique_name()}/sums", sums))
        )
    runner.progress.confirm()
    store.discard(matrix.runs_folder(runner))
    return side


def _remove_strays(store: Store, counts: Counts) -> None:
    blocks = counts.blocks + (counts.transposed or [])
    arrays = [counts.words, counts.row_sums, counts.column_sums, *(b.arrays[0] for b in blocks)]
    vocab = counts.method and counts.method.vocab
    store.keep_only(f"counts/{counts.id}", [*arrays, vocab] if vocab else arrays)
