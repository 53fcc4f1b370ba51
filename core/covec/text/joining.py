"""Joins phrases in blocks of ids, as `Tokenizer.split` does in text."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pyarrow as pa

from covec.text.blocks import Ids, TokenBlock, empty_block, merge, renumber, string_array
from covec.text.tokenizer import PHRASE_JOINT, Tokenizer

_NONE = -1


class _Trie:
    """Phrases as a table of steps (state, token) -> state, so that all places step at once."""

    def __init__(self, phrases: tuple[tuple[str, ...], ...]) -> None:
        self.longest = max(map(len, phrases))
        self.joined = [PHRASE_JOINT.join(phrase) for phrase in phrases]
        self.lengths = np.array([len(phrase) for phrase in phrases])
        tokens = dict.fromkeys(token for phrase in phrases for token in phrase)
        self.codes = {token: code for code, token in enumerate(tokens)}
        steps: dict[int, int] = {}
        final_states = []
        for phrase in phrases:
            state = 0
            for token in phrase:
                state = steps.setdefault(state * len(tokens) + self.codes[token], len(steps) + 1)
            final_states.append(state)
        self.keys, self.targets = np.array(sorted(steps.items())).T.copy()
        self.phrase_of = np.full(len(steps) + 1, _NONE, np.int32)
        self.phrase_of[final_states] = np.arange(len(phrases))

    def longest_matches(self, block: TokenBlock) -> Ids:
        """For each place, the longest phrase that starts there, or _NONE."""
        table = np.array([self.codes.get(word, _NONE) for word in block.words.to_pylist()], int)
        codes = np.append(renumber(block.ids, table), _NONE)  # a line end is negative too
        matches = np.full(len(block.ids), _NONE, np.int32)
        starts = np.flatnonzero((codes[:-1] >= 0) & (codes[1:] >= 0))
        states = np.zeros(len(starts), np.int64)
        for depth in range(self.longest):
            following = codes[starts + depth]
            keys = states * len(self.codes) + following
            steps = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
            goes_on = (following >= 0) & (self.keys[steps] == keys)
            starts, states = starts[goes_on], self.targets[steps[goes_on]]
            found = self.phrase_of[states]
            matches[starts[found != _NONE]] = found[found != _NONE]
        return matches


@lru_cache(maxsize=1)  # a job has one list of phrases and may have many small files
def _trie(phrases: tuple[tuple[str, ...], ...]) -> _Trie:
    return _Trie(phrases)


def join_phrases(blocks: Iterable[TokenBlock], tokenizer: Tokenizer) -> Iterator[TokenBlock]:
    if not tokenizer.phrases:
        yield from blocks
        return
    trie, waiting = _trie(tokenizer.phrases), empty_block()
    for block in blocks:
        block = merge([waiting, block])
        # A phrase that starts in the last few tokens may go on in the next block.
        joined, waiting = _join(block, trie, max(len(block.ids) - trie.longest + 1, 0))
        yield joined
    yield _join(waiting, trie, len(waiting.ids))[0]


def _join(block: TokenBlock, trie: _Trie, limit: int) -> tuple[TokenBlock, TokenBlock]:
    """Join the phrases that start before `limit`. Gives the finished ids, and the rest."""
    matches = trie.longest_matches(block)
    starts = np.flatnonzero(matches[:limit] != _NONE)
    stops = starts + trie.lengths[matches[starts]]
    taken, free = [], 0
    for index, (start, stop) in enumerate(zip(starts.tolist(), stops.tolist(), strict=True)):
        if start >= free:
            taken.append(index)
            free = stop
    starts, stops, done = starts[taken], stops[taken], max(free, limit)

    # A phrase has a capital where its first token has.
    spellings = 2 * matches[starts] + block.capitalised[block.ids[starts]]
    used, places = np.unique(spellings, return_inverse=True)
    ids = block.ids[:done].copy()
    ids[starts] = len(block.words) + places
    inside = np.zeros(done + 1, np.int8)
    inside[starts + 1], inside[stops] = 1, -1
    ids = ids[np.cumsum(inside[:done]) == 0]
    words = pa.concat_arrays([block.words, string_array([trie.joined[p] for p in used // 2])])
    capitalised = np.append(block.capitalised, used % 2 == 1)

    rest = block.ids[done:]
    rest_words = [block.words[i].as_py() if i >= 0 else "" for i in rest.tolist()]
    rest_ids = np.where(rest >= 0, np.arange(len(rest), dtype=np.int32), rest)
    waiting = TokenBlock(
        rest_ids, string_array(rest_words), np.append(block.capitalised, False)[rest]
    )
    return replace(block, ids=ids, words=words, capitalised=capitalised), waiting
