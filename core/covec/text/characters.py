"""Normalisation: one spelling for the forms of a word that differ only in typography."""

import unicodedata
from functools import cache

import regex

JOINERS = "\u200c\u200d"  # the zero-width non-joiner and joiner

# These are invisible too, but stand between words: the zero-width space, and four operators.
_INVISIBLE = r"[\p{Default_Ignorable_Code_Point}--[\u200b\u2061-\u2064]]"
WORD_CHARACTER = rf"[\p{{L}}\p{{M}}\p{{N}}_{_INVISIBLE}]"

# Enclosing marks make keycaps of digits, and the Arabic tatweel only stretches a word.
_ORNAMENT = rf"[[{_INVISIBLE}\p{{Me}}\u0640]--[{JOINERS}]]"
# Not powers, indices, fractions or circled numbers, as x² is not x2. Hangul, Thai, Lao and
# Armenian have letters in daily use that Unicode files as variants.
_VARIANT = (
    r"[[\p{dt=Compat}\p{dt=Font}\p{dt=Wide}\p{dt=Narrow}"
    r"\p{dt=Initial}\p{dt=Medial}\p{dt=Final}\p{dt=Isolated}]--[\p{Hangul}\p{Thai}\p{Lao}և]]"
)
# A joiner is part of the spelling after a cursive letter, as in Persian, and beside a virama.
_CURSIVE, _VIRAMA = r"[\p{jt=D}\p{jt=R}\p{jt=L}]\p{M}*", r"\p{ccc=Virama}"
_IDLE_JOINER = rf"(?<!{_CURSIVE}|{_VIRAMA})[{JOINERS}](?!{_VIRAMA})"

_SPECIAL = regex.compile(rf"[{_ORNAMENT}{_VARIANT}{JOINERS}]|(?<![^ ])\p{{M}}", regex.V1)
_ORNAMENTS = regex.compile(_ORNAMENT, regex.V1)
_VARIANTS = regex.compile(_VARIANT, regex.V1)
_LEFT_OVER = regex.compile(rf"^[\p{{M}}{JOINERS}]+|[{JOINERS}]+$|{_IDLE_JOINER}", regex.V1)
_WORD = regex.compile(f"{WORD_CHARACTER}+", regex.V1)
_DOTTED_I = regex.compile("i\u0307+")


@cache
def _usual_form(variant: str) -> str:
    usual = unicodedata.normalize("NFKC", variant)
    return usual if _WORD.fullmatch(usual) else variant  # ⑴ would bring brackets into a word


def is_plain(runs: str) -> bool:
    """True only if `plain_spelling` would change none of these runs, parted by spaces."""
    return unicodedata.is_normalized("NFKC", runs) and not _SPECIAL.search(runs)


def plain_spelling(run: str) -> str:
    """A run of word characters in NFC, without what is invisible or only typography.

    Empty if nothing else is left, as of the variation selector after an emoji.
    """
    if not is_plain(run):
        run = unicodedata.normalize("NFD", run)
        run = _ORNAMENTS.sub("", _VARIANTS.sub(lambda found: _usual_form(found[0]), run))
        run = _LEFT_OVER.sub("", unicodedata.normalize("NFD", run))
        return unicodedata.normalize("NFC", run)
    return run


def lower_case(word: str) -> str:
    """Not `casefold`, which would make one word of Maße and Masse, and misspell Greek."""
    lowered = word.lower()
    if lowered.isascii():
        return lowered
    if "\u0307" in lowered:  # `lower` gives İ's i a second dot
        lowered = _DOTTED_I.sub("i", lowered)
    return unicodedata.normalize("NFC", lowered)  # ǰ, for one, is composed only in lower case
