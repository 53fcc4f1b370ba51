"""Word segmentation for scripts without spaces: Chinese, Japanese, Thai, Lao, Khmer and Burmese."""

import icu4py
import numpy as np
import regex

# Chinese characters and kana, with the signs of length and repetition that Unicode files apart.
CJK_LETTER = r"[[\p{Han}\p{Hiragana}\p{Katakana}ーｰ〆〱-〵]&&[\p{L}\p{Nl}]]"
_SOUTHEAST_ASIAN_LETTER = r"[[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]&&\p{L}]"
UNSPACED_LETTER = f"[{CJK_LETTER}{_SOUTHEAST_ASIAN_LETTER}]"

# English that quotes names in their own script has far less: Wikipedia's has 1 in 20,000.
_LEAST_SHARE = 0.002
# The mean letters between two spaces, up to which those are taken to separate words.
_CJK_WORD_LENGTH, _SOUTHEAST_ASIAN_WORD_LENGTH = 3.5, 5.5
_EXCERPTS, _EXCERPT_LENGTH = 32, 500  # of a text, by which it is judged

_INNER = rf"[{UNSPACED_LETTER}\p{{M}}\u200c\u200d]"
_UNSPACED_RUN = regex.compile(f"({UNSPACED_LETTER}{_INNER}*+)", regex.V1)
_SPACE_BETWEEN = regex.compile(rf"(?<={_INNER})[ \t\u200b\u3000]++(?={UNSPACED_LETTER})", regex.V1)
_IDEOGRAPH = regex.compile(r"\p{Ideographic}")
_CJK = regex.compile(CJK_LETTER, regex.V1)
_SOUTHEAST_ASIAN = regex.compile(_SOUTHEAST_ASIAN_LETTER, regex.V1)


def icu_version() -> str:
    return icu4py.icu_version


def has_unspaced(text: str) -> bool:
    return not text.isascii() and bool(_UNSPACED_RUN.search(text))


def ideographs(text: str) -> list[str]:
    """The Chinese characters in a text. Unlike a letter, each has a meaning of its own."""
    return [] if text.isascii() else _IDEOGRAPH.findall(text)


def segment(runs: list[str]) -> list[str]:
    """Runs of word characters, cut into words. Other scripts and digits stay together."""
    from icu4py.breakers import WordBreaker

    parts = _UNSPACED_RUN.split(" ".join(runs))
    if len(parts) == 1:
        return runs
    # One call for all the runs is twice as fast. A tab marks each new cut.
    parts[1::2] = "\t".join(WordBreaker("\n".join(parts[1::2]), "und")).split("\t\n\t")
    # An underscore joins the words of a phrase.
    return "\t".join(parts).replace("\t_", "_").replace("_\t", "_").split()


def needs_segmentation(sample: str, least_share: float = _LEAST_SHARE) -> bool:
    """Whether more of a text is in these scripts than a few quoted names would make."""
    least = max(least_share * len(sample), 1)
    if sample.isascii():
        return False
    # Ten times as quick as the pattern, and enough to rule out text in most other scripts.
    codes = np.frombuffer(sample.encode("utf-32-le", "surrogatepass"), "<u4")
    if np.count_nonzero(codes >= 0x3000) + np.count_nonzero(codes - 0xE00 < 0xA00) < least:
        return False
    return sum(map(len, _UNSPACED_RUN.findall(sample))) >= least


def is_segmented(text: str) -> bool:
    """Whether a text's words in these scripts have spaces between them already."""
    step = max(len(text) // _EXCERPTS, _EXCERPT_LENGTH)
    sample = "".join(text[at : at + _EXCERPT_LENGTH] for at in range(0, len(text), step))
    spaces = 0 if sample.isascii() else len(_SPACE_BETWEEN.findall(sample))
    if not spaces:
        return False
    runs = len(_UNSPACED_RUN.findall(sample))
    least_words = (
        len(_CJK.findall(sample)) / _CJK_WORD_LENGTH
        + len(_SOUTHEAST_ASIAN.findall(sample)) / _SOUTHEAST_ASIAN_WORD_LENGTH
    )
    # Punctuation, digits and line ends part the other runs.
    return runs >= least_words and 3 * spaces >= runs


def is_written_without_spaces(sample: str) -> bool:
    """Whether a text is mainly in these scripts, and nobody has segmented it."""
    return needs_segmentation(sample, 0.3) and not is_segmented(sample)
