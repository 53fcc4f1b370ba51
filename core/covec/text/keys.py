"""Finds keys that the tokeniser would break up or respell, such as e-mail, U.S. and phone 15.

Imported vectors and lists of ready tokens have such keys.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate, chain, filterfalse

from covec.text.segmentation import has_unspaced
from covec.text.tokenizer import MAX_TOKEN_LENGTH, PHRASE_JOINT, Tokenizer
from covec.text.typed import Typing

_JOINT = re.compile(rf"(?<=[^\s{PHRASE_JOINT}]){PHRASE_JOINT}(?=[^\s{PHRASE_JOINT}])")


def spaced(text: str) -> str:
    """new_york as it is typed. The underscores of __init__ part nothing, and stay."""
    if all(map(str.isalnum, words := text.split(PHRASE_JOINT))):
        return " ".join(words)
    return _JOINT.sub(" ", text)


def odd_keys(keys: list[str], tokenizer: Tokenizer) -> list[str]:
    """Those that the tokeniser does not give as they are. Trained on text, there are few."""
    if not tokenizer.splitter.splits_at_spaces:  # its pieces, such as ##ing, are never typed
        return []

    def is_token(key: str) -> bool:
        return tokenizer.split(key) == [key] and unicodedata.is_normalized("NFC", key)

    # Most keys hold only letters that are tokens alone and compose with nothing, as jamo do.
    letters: Iterable[str] = (c for c in set("".join(keys)) if not "\u1100" <= c <= "\u11ff")
    letters = filterfalse(has_unspaced, letters) if tokenizer.segments else letters
    plain = "".join(c for c in letters if unicodedata.category(c)[0] != "M" and is_token(c))
    is_plain = re.compile(f"[a{re.escape(plain)}]{{1,{MAX_TOKEN_LENGTH}}}").fullmatch
    return [key for key in filterfalse(is_plain, keys) if not is_token(key)]


class KeyFinder:
    """With `joins`, a space in a text also stands for a key's underscore."""

    def __init__(self, keys: Iterable[str], typing: Typing, *, joins: bool) -> None:
        self._typing, self._joins = typing, joins
        self.keys: dict[str, str] = {}  # by plain spelling; of two alike, the first
        for key in keys:
            self.keys.setdefault(self._spelling(typing.plain(key)), key)
        self.keys.pop("", None)
        self._beginnings = set(chain.from_iterable(map(self._beginnings_of, self.keys)))

    def spans(self, line: str) -> Iterator[tuple[int, int, str]]:
        """From the left, the start and stop of the longest key at each place, and that key."""
        parts = self._typing.parts(line)
        plain = {part: self._spelling(self._typing.plain_part(part)) for part in set(parts)}
        offsets, free = [0, *accumulate(map(len, parts))], 0
        for first, part in enumerate(parts):
            text, stop, longest = plain[part], first + 1, None
            while text and first >= free:
                if text in self.keys and _stands_out(line, offsets[first], offsets[stop]):
                    longest = stop, self.keys[text]
                if stop == len(parts) or text not in self._beginnings:
                    break
                text, stop = text + plain[parts[stop]], stop + 1
            if longest:
                free, key = longest
                yield offsets[first], offsets[free], key

    def is_surely_not_in(self, text: str) -> bool:
        """A quick answer for an ASCII word with at most a comma or full stop after it."""
        word = text[:-1] if text.endswith((",", ".")) else text
        if not (word.isascii() and word.isalnum()):
            return False
        plain = self._typing.plain_part(text)
        return plain not in self.keys and plain[: len(word)] not in self.keys

    def may_go_on(self, text: str) -> bool:
        """False only if no key can reach from this text over a space that follows it."""
        if not self._before_spaces:
            return False
        if text.isascii() and text.isalnum():
            return self._typing.plain_part(text) in self._before_spaces
        parts = self._typing.parts(self._spelling(self._typing.plain(text)))
        return not parts or parts[-1] in self._before_spaces

    @cached_property
    def _before_spaces(self) -> set[str]:
        return {self._typing.parts(each)[-2] for each in self._beginnings if each.endswith(" ")}

    def _beginnings_of(self, key: str) -> Iterable[str]:
        first, space, rest = key.partition(" ")
        if first.isalnum() and rest.isalnum():  # as most of a million phrases are
            return first, first + space
        return accumulate(self._typing.parts(key)[:-1])

    def _spelling(self, plain: str) -> str:
        return spaced(plain) if self._joins else plain


def _stands_out(line: str, start: int, stop: int) -> bool:
    """Whether a sign is meant as a key: not the comma after a word, nor the -1 of 5-1."""
    if not unicodedata.category(line[start]).startswith("P"):
        return True
    before, after = line[start - 1 : start], line[stop : stop + 1]
    if any(map(str.isalnum, line[start:stop])):
        return not before.isalnum()
    return not (before + after).strip()
