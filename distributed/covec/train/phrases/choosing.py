"""Which word n-grams are phrases. It knows no language: only counts, and where capitals fall.

An n-gram's cohesion is the normalised pointwise mutual information of its two sides, at the split
where that is least: 0 if they meet by chance, and 1 if neither occurs without the other.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from covec.text.tokenizer import MAX_TOKEN_LENGTH, PHRASE_JOINT
from covec.train.phrases import Phrase
from covec.train.phrases.ngrams import BREAK, MAX_WORDS, Frequencies, Ids, keys_of

Flags = NDArray[np.bool_]

# The least cohesion of each kind of phrase.
_NAME_COHESION = 0.45
_PAIR_COHESION = 0.6
_LONGER_COHESION = 0.7
# Grammar binds the commonest words too: "has been" and "such as" reach 0.65.
_COMMON_END_COHESION = 0.7
_COMMON_END_COHESION_IF_NAMES_ARE_MARKED = 0.75

_NAME_SHARE = 0.7  # of a name's occurrences have a capital at each end
_COMMON_SHARE = 4e-4  # of all tokens
_FRAGMENT_SHARE = 0.8  # of a fragment's occurrences are within something longer


class NgramCounts(NamedTuple):
    """All the n-grams that occur often enough, in order of key, and the words that they name."""

    words: list[str]  # most frequent first
    frequencies: Frequencies
    tokens: int
    rows: Ids
    counts: Frequencies
    as_names: Frequencies  # occurrences with a capital at each end


class _NgramTable:
    def __init__(self, counted: NgramCounts) -> None:
        self.counted, self.keys = counted, keys_of(counted.rows)
        self.lengths = (counted.rows != BREAK).sum(axis=1)
        self.firsts = counted.rows[:, 0]
        self.lasts = counted.rows[np.arange(len(self.keys)), self.lengths - 1]

    def places(self, rows: Ids) -> NDArray[np.intp]:
        """Where these runs are, or -1."""
        keys = keys_of(np.ascontiguousarray(rows))
        places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[places] == keys, places, -1)

    def shares(self, rows: Ids) -> NDArray[np.float64]:
        """Relative frequencies of n-grams and words. One that was not counted is taken as 1."""
        counted = self.counted
        of_runs = np.append(counted.counts, counted.tokens)[self.places(rows)]
        is_word = (rows != BREAK).sum(axis=1) == 1
        return np.where(is_word, counted.frequencies[rows[:, 0]], of_runs) / counted.tokens

    def cohesions(self) -> NDArray[np.float64]:
        rows, together = self.counted.rows, self.counted.counts / self.counted.tokens
        by_chance = np.zeros(len(rows))
        for split in range(1, MAX_WORDS):
            own = self.lengths > split
            product = self.shares(rows[own, :split]) * self.shares(rows[own, split:])
            by_chance[own] = np.maximum(by_chance[own], product)
        return np.log(together / by_chance) / -np.log(together)

    def are_fragments(self, is_cohesive: Flags, is_common: Flags) -> Flags:
        """Which nearly always lie within an n-gram one word longer, as "york times" does."""
        rows, counts = self.counted.rows, self.counted.counts
        without_last = np.where(np.arange(MAX_WORDS) < self.lengths[:, None] - 1, rows, BREAK)
        within = np.zeros(len(rows))
        for shorter, added in ((without_last, self.lasts), (rows[:, 1:], self.firsts)):
            parts = self.places(shorter.astype(np.int32))
            # "The united states" is nearly as frequent as "united states", and takes nothing.
            is_usual = ~is_common[added] & (counts >= _FRAGMENT_SHARE * counts[parts])
            takes = (parts >= 0) & (is_cohesive | is_usual)
            within = np.maximum(within, np.bincount(parts[takes], counts[takes], len(rows)))
        return within >= _FRAGMENT_SHARE * counts


def _are_common(frequencies: Frequencies, tokens: int) -> Flags:
    """Marks the function words, and a few more, by their frequency alone."""
    before = np.cumsum(frequencies) - frequencies
    return (before < tokens / 2) & (frequencies > _COMMON_SHARE * tokens)


def _is_well_formed(words: tuple[str, ...], is_name: bool, are_ids: bool) -> bool:
    """Rejects signs, the digit groups of a number, and the t of "don't"."""
    ends = words[0], words[-1]
    return (
        len(PHRASE_JOINT.join(words)) <= MAX_TOKEN_LENGTH
        and all(any(map(str.isalnum, end)) for end in ends)
        and (are_ids or not words[0].isdigit())
        and (are_ids or is_name or not any(len(end) == 1 and end.islower() for end in ends))
    )


def choose(counted: NgramCounts, *, are_ids: bool) -> list[Phrase]:
    """The phrases, best first. With `are_ids`, tokens came as they are, and need not be words."""
    if not len(counted.rows):
        return []
    runs, counts = _NgramTable(counted), counted.counts
    # Capitals tell nothing in a text that has none, or has them on most words.
    capitals_mark_names = 0 < counted.as_names.sum() < counts.sum() / 3
    is_name = capitals_mark_names & (counted.as_names >= _NAME_SHARE * counts)
    is_common = _are_common(counted.frequencies, counted.tokens)
    needed = np.select(
        [
            is_name,
            runs.lengths == MAX_WORDS,  # mostly the windows of a sentence that a template repeats
            is_common[runs.firsts] | is_common[runs.lasts],
            runs.lengths > 2,
        ],
        [
            _NAME_COHESION,
            np.inf,
            _COMMON_END_COHESION_IF_NAMES_ARE_MARKED
            if capitals_mark_names
            else _COMMON_END_COHESION,
            _LONGER_COHESION,
        ],
        _PAIR_COHESION,
    )
    cohesions = runs.cohesions()
    is_cohesive = cohesions >= needed
    phrases = []
    for at in np.flatnonzero(is_cohesive & ~runs.are_fragments(is_cohesive, is_common)):
        words = tuple(counted.words[word] for word in counted.rows[at, : runs.lengths[at]])
        if _is_well_formed(words, is_name[at], are_ids):
            phrases.append(Phrase(words, int(counts[at]), float(cohesions[at])))
    return sorted(phrases, key=lambda phrase: (-phrase.count * phrase.cohesion, phrase.words))
