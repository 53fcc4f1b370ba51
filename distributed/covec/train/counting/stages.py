"""From a kept corpus to finished counts, unless the store has them already."""

import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covec.contract.errors import BadInputError
from covec.settings.training import Counting
from covec.store.arrays import ArrayRef, read_array, write_array, write_bare
from covec.store.counts import (
    Block,
    CountingMethod,
    Counts,
    find_counts,
    open_counts,
    save_counts,
)
from covec.store.files import Store, unique_name
from covec.store.records import as_json, digest
from covec.store.tokens import Dictionary, Piece
from covec.train.cluster.tasks import Runner
from covec.train.counting.listed import listed_words, write_words
from covec.train.counting.pairs import CountedMatrix, block_edges, count_pairs
from covec.train.counting.vocabulary import build_vocabulary
from covec.train.ingest.kept import KeptCorpus
from covec.train.request import Request

_REVISION = 1  # raise it when the same tokens would count differently, so that none are reused

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Side:
    blocks: list[Block]
    sums: ArrayRef  # of its rows


def make_counts(runner: Runner, request: Request, corpus: KeptCorpus) -> Counts:
    corpus.require_tokens()
    store, tokens = runner.store, sum(source.tokens for source in corpus.sources)
    counts_id = digest([_REVISION, corpus.identity, request.counting, corpus.vocab])
    if found := find_counts(store, counts_id):
        log.info("Reusing the store's counts of these %s tokens", f"{tokens:,}")
        if request.events:  # `prune --tokens` may have taken its sequences
            corpus.lines(
                runner, counts_id, Dictionary(words=found.words, frequencies=found.frequencies)
            )
    else:
        save_counts(store, _count(runner, request, counts_id, corpus))
    counts = open_counts(store, counts_id)
    _remove_strays(store, counts)
    log.info("%s", f"{tokens:,} tokens, {counts.size:,} words, {counts.cells:,} cells")
    return counts


def _count(runner: Runner, request: Request, counts_id: str, corpus: KeptCorpus) -> Counts:
    store, settings, folder = runner.store, request.counting, f"counts/{counts_id}"
    pieces = corpus.pieces(store)
    with runner.progress.stage("vocabulary"):
        allowed = listed = None
        if corpus.vocab is not None:
            listed = write_words(runner, folder, "vocab", corpus.vocab)
            allowed = listed_words(runner, corpus, settings, pieces)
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
    sides = _count_sides(
        runner, folder, corpus.lines(runner, counts_id, vocabulary), vocabulary, settings
    )
    reading = request.usual_reading or request.reading
    method = CountingMethod(**vars(settings), reading=reading, vocab=listed, events=request.events)
    return Counts(
        id=counts_id,
        **sides,
        smallest=settings.weight(-settings.window) or settings.weight(settings.window),
        tokenizer=corpus.tokenizer,
        settings=as_json(method),
        sources=corpus.sources,
    )


def recounted(
    runner: Runner, folder: str, like: Counts, lines: list[Piece], vocabulary: Dictionary
) -> Counts:
    """Other lines, counted in the same way. They get no manifest."""
    assert like.method is not None
    return replace(like, **_count_sides(runner, folder, lines, vocabulary, like.method.counting))


def _count_sides(
    runner: Runner, folder: str, lines: list[Piece], vocabulary: Dictionary, settings: Counting
) -> dict[str, Any]:
    """The fields of `Counts` that hold its words and cells."""
    store, frequencies = runner.store, read_array(runner.store, vocabulary.frequencies)
    edges = np.array(block_edges(frequencies, settings.window))
    stored = write_bare(store, f"{runner.scratch}/{unique_name()}", edges)
    stored = store.settle(f"{runner.scratch}/edges-{stored.hash}.json", stored)
    matrices = (
        CountedMatrix(vocabulary.words, stored, settings, is_transposed)
        for is_transposed in ([False] if settings.is_symmetric else [False, True])
    )
    sides = [_count_side(runner, folder, lines, frequencies, matrix) for matrix in matrices]
    return {
        "words": vocabulary.words,
        "frequencies": vocabulary.frequencies,
        "capitals": vocabulary.capitals,
        "row_sums": sides[0].sums,
        "column_sums": sides[-1].sums,
        "blocks": sides[0].blocks,
        "transposed": None if settings.is_symmetric else sides[1].blocks,
    }


def _count_side(
    runner: Runner,
    folder: str,
    pieces: list[Piece],
    frequencies: NDArray[np.int64],
    matrix: CountedMatrix,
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
