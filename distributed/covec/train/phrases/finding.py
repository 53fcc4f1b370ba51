"""Finds the phrases of kept tokens in two passes, each a task for a shard of the corpus.

The first pass takes as candidates the n-grams that are repeated within a shard. One that occurs
more than twice for each shard must be among them. The second counts the candidates everywhere.
No size here follows from the cluster, so the result does not either.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from covec.settings.training import Counting
from covec.store.arrays import ArrayRef, read_array, write_array
from covec.store.files import Store, unique_name
from covec.store.tokens import (
    KeptSource,
    Piece,
    capitalised_words,
    piece_ids,
    pieces_of,
    read_words,
)
from covec.text.blocks import Flags
from covec.text.packed import UNKNOWN
from covec.text.tokenizer import Tokenizer
from covec.train.cluster.tasks import Runner, batched
from covec.train.counting.vocabulary import build_vocabulary, word_ids_of
from covec.train.phrases import Phrase, ngrams
from covec.train.phrases.choosing import NgramCounts, choose
from covec.train.phrases.ngrams import BREAK, Ids, Ngrams

# Together these bound a task's memory, whatever the corpus's size.
SHARD_TOKENS = 2_000_000  # and the rest of a piece
MAX_CANDIDATES = 500_000  # the commonest; English has 150,000 n-grams that occur once in a million
_MAX_VOCABULARY = 300_000

_MAX_MISSED = 2  # the most occurrences in a shard that make no candidate


@dataclass(frozen=True)
class _Candidates:
    rows: ArrayRef
    counts: ArrayRef  # of occurrences beyond those that a shard may have missed


def _shards(pieces: list[Piece]) -> list[list[Piece]]:
    starts = itertools.accumulate((piece.ids.length - piece.lines for piece in pieces), initial=0)
    groups = itertools.groupby(pieces, lambda _: next(starts) // SHARD_TOKENS)
    return [list(group) for _, group in groups]


def _load(store: Store, pieces: list[Piece], words: ArrayRef) -> tuple[Ids, Flags]:
    """Word ids, with BREAK for a line end or a rare word, and whether each has a capital."""
    word_ids = word_ids_of(store, words)
    tokens, capitalised = [], []
    for piece in pieces:
        table = word_ids.table.find(read_words(store, piece.words))
        table[table == UNKNOWN] = BREAK
        ids = piece_ids(store, piece)  # a line end indexes the last entry
        tokens.append(np.append(table, np.int32(BREAK)).take(ids))
        capitalised.append(np.append(capitalised_words(store, piece), False).take(ids))
    end = np.full(1, BREAK, np.int32)
    return np.concatenate([*tokens, end]), np.concatenate([*capitalised, [False]])


def _write(store: Store, folder: str, runs: Ngrams) -> _Candidates:
    prefix = f"{folder}/{unique_name()}"
    return _Candidates(
        write_array(store, f"{prefix}/rows", runs.rows),
        write_array(store, f"{prefix}/counts", runs.counts),
    )


def _find_candidates(
    store: Store, folder: str, pieces: list[Piece], words: ArrayRef
) -> _Candidates:
    runs = ngrams.repeated(_load(store, pieces, words)[0], words.length, _MAX_MISSED + 1)
    runs = Ngrams(runs.rows, runs.counts - _MAX_MISSED)
    return _write(store, folder, ngrams.commonest(runs, MAX_CANDIDATES))


def _merge_candidates(
    store: Store, folder: str, parts: list[_Candidates], least: int
) -> _Candidates:
    read = [Ngrams(read_array(store, part.rows), read_array(store, part.counts)) for part in parts]
    rows, counts = ngrams.merged(read)
    runs = Ngrams(rows[counts >= least], counts[counts >= least])
    return _write(store, folder, ngrams.commonest(runs, MAX_CANDIDATES))


def _recount(
    store: Store, folder: str, pieces: list[Piece], words: ArrayRef, rows: ArrayRef
) -> ArrayRef:
    counts = ngrams.recount(*_load(store, pieces, words), read_array(store, rows))
    return write_array(store, f"{folder}/{unique_name()}/counts", counts)


def find_phrases(
    runner: Runner, sources: list[KeptSource], tokenizer: Tokenizer, min_count: int
) -> list[Phrase]:
    """Best first. Each occurs `min_count` times, and about once in a million tokens, or more."""
    store, folder = runner.store, f"{runner.scratch}/phrases"
    pieces, tokens = list(pieces_of(store, sources)), sum(source.tokens for source in sources)
    shards = _shards(pieces)
    least = max(min_count, _MAX_MISSED * (tokens // SHARD_TOKENS + 1) + 1)
    with runner.progress.stage("phrases"):
        frequent = Counting(min_count=least, max_vocab=_MAX_VOCABULARY)
        vocabulary = build_vocabulary(runner, folder, pieces, frequent, None)
        words = vocabulary.words
        parts = runner.run_once(_find_candidates, [(folder, each, words) for each in shards])
        while True:  # a single part too, as merging puts the rows in order
            batches = batched(parts, lambda part: part.rows.length, 3 * MAX_CANDIDATES)
            needed = least - _MAX_MISSED * len(shards) if len(batches) == 1 else 0
            parts = runner.run_once(_merge_candidates, [(folder, each, needed) for each in batches])
            if len(parts) == 1:
                break
        rows = parts[0].rows
        counts = np.zeros((rows.length, 2), np.int64)
        for part in runner.each_once(_recount, [(folder, each, words, rows) for each in shards]):
            counts += read_array(store, part)
        enough = counts[:, 0] >= least
        counted = NgramCounts(
            read_array(store, words).tolist(),
            read_array(store, vocabulary.frequencies),
            tokens,
            read_array(store, rows)[enough],
            *counts[enough].T,
        )
        return choose(counted, are_ids=not tokenizer.makes_words)
