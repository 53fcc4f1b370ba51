"""The rules that cut text into tokens: one `Splitter` for each kind of tokeniser."""

import re
import unicodedata
from collections.abc import Hashable
from functools import cached_property
from typing import Protocol

import regex

from covec.text.characters import JOINERS, WORD_CHARACTER, is_plain, lower_case, plain_spelling
from covec.text.segmentation import UNSPACED_LETTER, segment

MAX_TOKEN_LENGTH = 256  # characters; longer tokens are dropped
# A run this long is dropped whatever it would shrink to, so a reader need not see all of it.
MAX_RUN_LENGTH = 8 * MAX_TOKEN_LENGTH

_ASCII_WORD = re.compile(r"\w+", re.ASCII)


class Splitter(Hashable, Protocol):
    """Cuts text into tokens. The length limit and phrases are `Tokenizer`'s to apply."""

    # Whether tokens are words of a language: normalised, and without the punctuation around them.
    makes_words: bool
    # Whether ASCII white space only separates tokens, so the text between can be cut on its own.
    splits_at_spaces: bool
    lowers_case: bool
    token_character: str  # a character class, for `regex.V1`

    def tokens(self, text: str) -> list[str]: ...

    def cased_tokens(self, text: str) -> list[str]:
        """`tokens`, with their capitals where the rules lower case last."""
        ...

    def unfinished(self, text: str) -> slice:
        """The end of a block, whose tokens may depend on what follows. It is read again then."""
        ...


class _Runs:
    """Tokens are made from the runs of a class of characters."""

    splits_at_spaces = True
    token_character: str

    @cached_property
    def _run(self) -> "regex.Pattern[str]":
        return regex.compile(f"{self.token_character}+", regex.V1)

    def _last_run(self, text: str) -> int:
        match = regex.match(f"(?rV1){self.token_character}*", text)
        return match.start() if match else len(text)

    def unfinished(self, text: str) -> slice:
        run = self._last_run(text)
        # The separator before the last run waits with it, as NFC may join "=" to a mark.
        return slice(max(run - 1, 0), run + MAX_RUN_LENGTH)


class Whitespace(_Runs):
    makes_words = lowers_case = False
    token_character = r"[^ \t\n\r\v\f]"

    def tokens(self, text: str) -> list[str]:
        return self._run.findall(text)

    cased_tokens = tokens


class Words(_Runs):
    """Runs of letters, marks, digits and underscores, each in its plain spelling."""

    makes_words = True
    token_character = WORD_CHARACTER

    def __init__(self, lowers_case: bool) -> None:
        self.lowers_case = lowers_case

    def tokens(self, text: str) -> list[str]:
        if text.isascii():
            return _ASCII_WORD.findall(text.lower() if self.lowers_case else text)
        tokens = self.cased_tokens(text)
        return list(map(lower_case, tokens)) if self.lowers_case else tokens

    def cased_tokens(self, text: str) -> list[str]:
        runs = self._run.findall(text)
        if is_plain(" ".join(runs)):
            return runs
        tokens = (
            run if run.isascii() or len(run) >= MAX_RUN_LENGTH else plain_spelling(run)
            for run in runs
        )
        return list(filter(None, tokens))


class WordsRevision1(Words):
    """The rules of store format 1: only NFC, and case lowered before the text is cut."""

    token_character = rf"[\p{{L}}\p{{M}}\p{{N}}_{JOINERS}]"

    def cased_tokens(self, text: str) -> list[str]:
        text = unicodedata.normalize("NFC", text)
        if self.lowers_case:
            # Whether a sigma is final must depend on its own word alone.
            text = self._run.sub(lambda run: run[0].lower(), text) if "Σ" in text else text.lower()
            text = unicodedata.normalize("NFC", text)
        runs = self._run.findall(text)
        if JOINERS[0] not in text and JOINERS[1] not in text:
            return runs
        trimmed = (run if len(run) > MAX_TOKEN_LENGTH else run.strip(JOINERS) for run in runs)
        return list(filter(None, trimmed))

    def tokens(self, text: str) -> list[str]:
        return super().tokens(text) if text.isascii() else self.cased_tokens(text)


class SegmentedWords(Words):
    """`Words`, with scripts that have no spaces cut further by ICU's dictionaries."""

    @cached_property
    def _run(self) -> "regex.Pattern[str]":
        # Text without punctuation can be one endless run, so a long one ends before such a letter.
        word = self.token_character
        rest = f"[{word}--{UNSPACED_LETTER}]"
        return regex.compile(f"{word}{{1,{MAX_RUN_LENGTH // 2}}}+{rest}*+", regex.V1)

    def _last_run(self, text: str) -> int:
        start = super()._last_run(text)
        return max((run.start() for run in self._run.finditer(text, start)), default=start)

    def unfinished(self, text: str) -> slice:
        run, held = self._last_run(text), super().unfinished(text)
        follows_a_run = run > super()._last_run(text)
        return slice(run, held.stop) if follows_a_run else held

    def cased_tokens(self, text: str) -> list[str]:
        return segment(super().cased_tokens(text))
