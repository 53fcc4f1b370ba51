"""From words and texts as people type them to keys and word ids."""

import logging
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, repeat

import numpy as np
from numpy.typing import NDArray

from covec.contract.errors import BadInputError
from covec.model.lazy import lazy
from covec.text import bulk
from covec.text.keys import KeyFinder, odd_keys, spaced
from covec.text.tokenizer import (
    MAX_TOKEN_LENGTH,
    PHRASE_JOINT,
    Tokenizer,
    unify_line_ends,
)
from covec.text.typed import Typing, edges

MISSING = -1

_SUGGESTIONS = 3
_BULK_LENGTH = 50_000  # characters; less text does not repay Arrow's set-up
_MAX_SENTENCE_MARKS = 3  # of those around a word, how many may belong to its key

log = logging.getLogger(__name__)


class Vocabulary:
    def __init__(
        self,
        words: list[str],
        tokenizer: Tokenizer,
        *,
        of_items: bool = False,
        stem: Callable[[str], str | None] | None = None,
    ) -> None:
        """`stem` is for a vocabulary of stems, and gives that of a word."""
        self._stem = stem
        self.words, self.tokenizer, self.of_items = words, tokenizer, of_items
        self._has_ids = of_items and tokenizer.is_verbatim and not tokenizer.phrases
        self.ids = dict(zip(words, range(len(words)), strict=True))
        self._typing = Typing(tokenizer)
        if mismatch := tokenizer.library_mismatch():
            log.warning("%s", mismatch)

    @property
    def is_mostly_numbers(self) -> bool:
        """As the ids of imported items are. The first words stand for the rest."""
        first = self.words[:100]
        return 2 * sum(map(str.isdecimal, first)) > len(first)

    def warm(self) -> None:
        _ = self._finder, self._respelled

    def token(self, word: str) -> str:
        """The key that a word stands for, or else how an unknown word is to be spelled."""
        if not isinstance(word, str):
            raise BadInputError(f"a word must be text, not {type(word).__name__}")
        if word in self.ids:
            return word
        if (plain := self._typing.plain(word)) in self.ids:
            return plain
        if self._stem and (stem := self._stem(word)) and stem in self.ids:
            return stem
        if self._has_ids:  # SKU_12 is another item than SKU 12
            return plain
        token = self._typing.token(word)
        # The order matters where both `U.S.` and `u_s` are keys, or `Yahoo!` and `yahoo`.
        for spelling in _trimmed(word):
            if spelling in self.ids:
                return spelling
            plain_spelling = self._typing.plain(spelling)
            if plain_spelling in self.ids:
                return plain_spelling
            joined = plain_spelling.replace(" ", PHRASE_JOINT)
            if joined in self.ids and self.tokenizer.revision > 1:
                return joined
            if key := self._respelled.get(spaced(plain_spelling)):
                return key
            if not self.tokenizer.makes_words:  # there a sign is part of the word
                break
        return token or (plain if self.tokenizer.revision > 1 else word)

    def find(self, word: str) -> int:
        try:
            return self.ids[word]
        except (KeyError, TypeError):
            return self.ids.get(self.token(word), MISSING)

    def find_all(self, words: list[str]) -> list[int]:
        try:
            return list(map(self.ids.__getitem__, words))
        except (KeyError, TypeError):
            return list(map(self.find, words))

    def match_as_typed(self, words: list[str]) -> NDArray[np.int64] | None:
        """The ids, if every word is itself an entry."""
        try:
            return np.fromiter(map(self.ids.__getitem__, words), np.int64, len(words))
        except (KeyError, TypeError):
            return None

    def match(self, words: list[str]) -> tuple[NDArray[np.int64], list[str | None]]:
        """Each word's id, and the entry that it matched. `find_all`, made for long lists."""
        keys: list[str | None] = list(words)
        try:
            ids = np.fromiter(map(self.ids.get, words, repeat(MISSING)), np.int64, len(words))
        except TypeError:
            raise BadInputError("each word must be text") from None
        for place in (ids == MISSING).nonzero()[0].tolist():
            ids[place] = word_id = self.ids.get(token := self.token(words[place]), MISSING)
            keys[place] = None if word_id == MISSING else token
        return ids, keys

    def mask_of(self, words: list[str]) -> NDArray[np.bool_]:
        """For each entry, whether one of these words matches it."""
        mask = np.zeros(len(self.words) + 1, np.bool_)  # the spare last entry takes MISSING
        mask[self.match(words)[0]] = True
        return mask[:-1]

    def token_ids(self, tokens: Iterable[str]) -> list[int]:
        return list(map(self.ids.get, tokens, repeat(MISSING)))

    def keys_of(self, text: str) -> list[str]:
        """The keys that a text holds, and its other tokens, in order."""
        return list(chain.from_iterable(self.lines_of(text)))

    def lines_of(self, text: str, *, new_word: KeyFinder | None = None) -> list[list[str]]:
        """`keys_of` each line. `new_word`, from `finder_of`, is taken for a key too."""
        finders = [finder for finder in (new_word, self._finder) if finder and finder.keys]
        if not finders:
            return self.tokenizer.split_lines(text)
        return [self._line(line, finders) for line in unify_line_ends(text).split("\n")]

    def finder_of(self, word: str) -> KeyFinder | None:
        """Finds an unknown word that is not one token, such as covid-19."""
        if word in self.ids or self.tokenizer.split(word) == [word]:
            return None
        return KeyFinder([word], self._typing, joins=False)

    def split_texts(self, texts: list[str]) -> bulk.Split:
        """`keys_of` each text, made for many."""
        if sum(map(len, texts)) >= _BULK_LENGTH:
            if not self._finder.keys:
                return bulk.by_tokenizer(texts, self.tokenizer)
            if not self.tokenizer.phrases:
                return bulk.by_chunks(texts, self._keys_of_chunk, self._finder.may_go_on)
        return bulk.gathered(list(map(self.keys_of, texts)))

    def suggest(self, word: str) -> list[str]:
        """Entries within a few typing slips of the word: the closest, then the most frequent."""
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        token = self.token(word)
        close = process.extract(
            token,
            self.words,
            scorer=OSA.distance,
            processor=str.casefold,
            score_cutoff=min(3, (len(token) + 1) // 3),
            limit=_SUGGESTIONS + 1,
        )
        return [entry for entry, _, _ in close if entry != word][:_SUGGESTIONS]

    def _keys_of_chunk(self, chunk: str) -> list[str]:
        if len(chunk) <= MAX_TOKEN_LENGTH and self._finder.is_surely_not_in(chunk):
            return self.tokenizer.candidates(chunk)
        return self.keys_of(chunk)

    def _line(self, line: str, finders: list[KeyFinder]) -> list[str]:
        if not finders:
            return self.tokenizer.split(line)
        keys, done = [], 0
        for start, stop, key in finders[0].spans(line):
            keys += self._line(line[done:start], finders[1:])
            # Of keys that are spelled alike, the one that a lookup would give.
            keys.append(self.token(line[start:stop]) if key in self.ids else key)
            done = stop
        return keys + self._line(line[done:], finders[1:])

    @lazy
    def _irregular_keys(self) -> list[str]:
        return odd_keys(self.words, self.tokenizer)

    @lazy
    def _finder(self) -> KeyFinder:
        joins = self.tokenizer.unlisted_phrases
        # Where both Paris and paris are keys, a tokeniser that lowers case means the second.
        irregular = set(self._irregular_keys)
        keys = [
            key
            for key in self._irregular_keys
            if (plain := self._typing.plain(key)) in irregular or plain not in self.ids
        ]
        if joins:
            keys += [key for key in self.words if PHRASE_JOINT in key.strip(PHRASE_JOINT)]
        return KeyFinder(keys, self._typing, joins=joins)

    @lazy
    def _respelled(self) -> dict[str, str]:
        """Keys that the tokeniser would not produce, by their plain spelling with spaces."""
        plain = self._typing.plain  # of two keys with one spelling, the more frequent wins
        return {spaced(plain(key)): key for key in reversed(self._irregular_keys) if plain(key)}


def _trimmed(word: str) -> Iterator[str]:
    """A word, and then with less and less of the punctuation around it, as (U.S.) has a key."""
    start, stop = edges(word)
    yield word
    for first in range(max(0, start - _MAX_SENTENCE_MARKS), start + 1):
        for last in range(min(len(word), stop + _MAX_SENTENCE_MARKS), stop - 1, -1):
            if start < stop and last - first < len(word):
                yield word[first:last]
