"""Words as people type them: what stands around a word, and which spellings mean the same."""

import unicodedata
from itertools import chain

import regex

from covec.text.segmentation import has_unspaced, segment
from covec.text.tokenizer import MAX_TOKEN_LENGTH, Tokenizer

# What a sentence puts around a word. Any other sign makes another word of it: c++, c#, .net, -1.
_BLANK = r"\s\p{Cc}\p{Default_Ignorable_Code_Point}\p{Extended_Pictographic}\p{Emoji_Modifier}"
_BRACKET = r"\p{Quotation_Mark}\p{Ps}\p{Pe}"
_OPENING = regex.compile(rf"[{_BLANK}{_BRACKET}¿¡]*")
_CLOSING = regex.compile(rf"[{_BLANK}{_BRACKET}\p{{Terminal_Punctuation}}…]*", regex.REVERSE)
_APOSTROPHES = "'’"
# What may part the tokens of a phrase, as in "Washington, D.C." and "AT&T".
_BETWEEN = rf"[[{_BLANK}\p{{P}}]--[#%@*]]"
# Keyboards and editors swap these unasked.
_PLAIN_SIGNS = str.maketrans("‘’‐‑", "''--")


def edges(word: str) -> tuple[int, int]:
    """Where a typed word starts and stops, within its quotes, brackets and sentence marks."""
    opening, closing = _OPENING.match(word), _CLOSING.match(word)
    assert opening and closing  # both may be empty
    start, stop = opening.end(), closing.start()
    if start and word[start - 1] in _APOSTROPHES and not set(word[stop:]) & set(_APOSTROPHES):
        start -= 1  # 's and 'em are not in quotes
    return start, max(start, stop)


class Typing:
    """Reads what people type for a tokeniser's version."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer, letter = tokenizer, tokenizer.token_character
        self._whole = regex.compile(rf"{letter}++(?:{_BETWEEN}++{letter}++)*+", regex.V1)
        self._parts = regex.compile(rf"{letter}+|\s+|.", regex.V1 | regex.DOTALL)

    def token(self, word: str) -> str | None:
        """The one token that the tokeniser makes of a word, if no part of the word is lost."""
        tokens = self.tokenizer.split(word)
        if len(tokens) != 1:
            return None
        if not self.tokenizer.makes_words or word.isalnum():
            return tokens[0]
        is_short = max(map(len, self.tokenizer.candidates(word))) <= MAX_TOKEN_LENGTH
        return tokens[0] if is_short and self._whole.fullmatch(word, *edges(word)) else None

    def parts(self, text: str) -> list[str]:
        """Runs of token characters, runs of white space, and each sign between them."""
        parts = self._parts.findall(text)
        if not self.tokenizer.segments or text.isascii():
            return parts
        # Word by word, so that a key is found within a clause of a script without spaces.
        cut = (segment([part]) if has_unspaced(part) else [part] for part in parts)
        return list(chain.from_iterable(cut))

    def plain_part(self, part: str) -> str:
        if part.isspace():
            return " "
        if part.isascii():
            return part.lower() if self.tokenizer.lowers_case else part
        if not self.tokenizer.makes_words:
            return unicodedata.normalize("NFC", part)
        if regex.match(self.tokenizer.token_character, part, regex.V1):
            return "".join(self.tokenizer.candidates(part))
        if self.tokenizer.revision > 1 and unicodedata.decomposition(part).startswith("<wide>"):
            return unicodedata.normalize("NFKC", part)
        return part.translate(_PLAIN_SIGNS)

    def plain(self, word: str) -> str:
        """With its letters as the tokeniser writes them, its signs kept, and single spaces."""
        if word.isascii():
            return " ".join(self.plain_part(word).split())
        return "".join(map(self.plain_part, self.parts(word))).strip()
