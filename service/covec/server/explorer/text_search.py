"""Finding typed text in a long list of words or titles."""

import heapq
import itertools
import unicodedata
from collections.abc import Iterable, Iterator

import numpy as np
import regex

from covec.model.lazy import lazy

_UNTYPED = regex.compile(r"[\p{Mn}\p{Cf}\u0640]+")  # marks, invisible characters and the tatweel
_PUNCTUATION = regex.compile(r"[\p{P}\p{Sk}\u02bb\u02bc]+")
# Letters that people type as others, and that Unicode does not decompose.
_PLAIN_LETTERS = {"_": " ", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}
_PLAIN_LETTERS |= {"ى": "ي", "ی": "ي", "ک": "ك", "ة": "ه", "ٱ": "ا"}
_LINES_TRIED = 20_000  # that hold one term of a query, in search of those with every term
_SHORTEST_WITH_TYPO = 4  # characters; a shorter term is one typo away from too many others
_SPELLINGS_TRIED = 5


def folded(text: str, *, keep_punctuation: bool) -> bytes:
    """Without what people leave out as they type: capitals, marks and a phrase's joins."""
    plain = text.replace("´", "'")  # which would decompose into a space
    plain = _UNTYPED.sub("", unicodedata.normalize("NFKD", plain)).casefold()
    for letter, typed in _PLAIN_LETTERS.items():
        plain = plain.replace(letter, typed)
    return (plain if keep_punctuation else _PUNCTUATION.sub("", plain)).encode(errors="replace")


class Lines:
    """Texts joined into one, in which a scan of a million takes milliseconds.

    Each search gives the numbers of the matching texts, in order.
    """

    def __init__(self, texts: Iterable[str], *, keep_punctuation: bool) -> None:
        self._keep_punctuation = keep_punctuation
        joined = "".join(f"\n{text.replace(chr(10), ' ')}" for text in texts) + "\n"
        self._joined = folded(joined, keep_punctuation=keep_punctuation)
        self._breaks = np.flatnonzero(np.frombuffer(self._joined, np.uint8) == ord("\n"))

    def equal_to(self, typed: str) -> Iterator[int]:
        return self._with_phrase(b"\n%b\n", typed)

    def starting_with(self, typed: str) -> Iterator[int]:
        return self._with_phrase(b"\n%b", typed)

    def containing(self, typed: str) -> Iterator[int]:
        return self._with_phrase(b"%b", typed)

    def with_all_terms(self, typed: str) -> Iterator[int]:
        """In any order."""
        return self._with_one_of_each([[term] for term in self._terms(typed)])

    def with_close_terms(self, typed: str) -> Iterator[int]:
        """`with_all_terms`, allowing a typo in each."""
        return self._with_one_of_each(list(map(self._spellings, self._terms(typed))))

    def _terms(self, typed: str) -> list[bytes]:
        return folded(typed, keep_punctuation=self._keep_punctuation).split()

    @lazy
    def _distinct_terms(self) -> list[str]:
        return [term.decode() for term in dict.fromkeys(self._joined.split())]

    def _spellings(self, term: bytes) -> list[bytes]:
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        if len(text := term.decode()) < _SHORTEST_WITH_TYPO or not text.isalpha():
            return [term]
        close = process.extract(
            text, self._distinct_terms, scorer=OSA.distance, score_cutoff=1, limit=_SPELLINGS_TRIED
        )
        # After a space or a line's start, or "cart" would match every "heart" by way of "art".
        starts = b" ", b"\n"
        return [term, *(start + other.encode() for other, *_ in close for start in starts)]

    def _with_phrase(self, pattern: bytes, typed: str) -> Iterator[int]:
        terms = self._terms(typed)
        return self._holding(pattern % b" ".join(terms)) if terms else iter(())

    def _with_one_of_each(self, choices: list[list[bytes]]) -> Iterator[int]:
        rarest = max(choices, key=lambda spellings: len(spellings[0]), default=[])
        for line in itertools.islice(heapq.merge(*map(self._holding, rarest)), _LINES_TRIED):
            text = self._joined[self._breaks[line] : self._breaks[line + 1]]
            if all(any(term in text for term in spellings) for spellings in choices):
                yield line

    def _holding(self, part: bytes) -> Iterator[int]:
        """A part that starts with a line feed must start its line."""
        start = 0
        while (found := self._joined.find(part, start)) >= 0:
            line = int(self._breaks.searchsorted(found, "right")) - 1
            yield line
            start = self._breaks[line + 1]
