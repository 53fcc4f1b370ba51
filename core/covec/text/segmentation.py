"""Word segmentation for scripts without spaces: Chinese, Japanese, Thai, Lao, Khmer and Burmese."""

import icu4py
import numpy as np
import regex

# Chinese characters and kana, with the signs of length and repetition that Unicode files apart.
CJK_LETTER = r"[[\p{Han}\p{Hiragana}\p{Katakana}ーｰ〆〱-〵]&&[\p{L}\p{Nl}]]"
_SOUTHEAST_ASIAN_LETTER = r"[[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]&&\p{L}]"
UNSPACED_LETTER = f"[{CJK_LETTER}{_SOUTHEAST_ASIAN_LETTER}]"
_FIRST_UNSPACED = "\u0e00"

# English that quotes names in their own script has far less: Wikipedia's has 1 in 20,000.
_LEAST_SHARE = 0.002
# The mean letters between two spaces, up to which those are taken to separate words.
_CJK_WORD_LENGTH, _SOUTHEAST_ASIAN_WORD_LENGTH = 3.5, 5.5

_INNER = rf"[{UNSPACED_LETTER}\p{{M}}\u200c\u200d]"
_UNSPACED_RUN = regex.compile(f"({UNSPACED_LETTER}{_INNER}*+)", regex.V1)
_SPACE_BETWEEN = regex.compile(rf"(?<={_INNER})[ \t\u200b\u3000]++(?={UNSPACED_LETTER})", regex.V1)
_CJK = regex.compile(CJK_LETTER, regex.V1)
_SOUTHEAST_ASIAN = regex.compile(_SOUTHEAST_ASIAN_LETTER, regex.V1)


def icu_version() -> str:
    return icu4py.icu_version


def has_unspaced(text: str) -> bool:
    return max(text, default="") >= _FIRST_UNSPACED and bool(_UNSPACED_RUN.search(text))


def segment(runs: list[str]) -> list[str]:
    """Runs of word characters, cut into words. Other scripts and digits stay together."""
    from icu4py.breakers import WordBreaker

    words: list[str] = []
    for run in runs:
        if run.isascii():
            words.append(run)
            continue
        start = len(words)
        for place, part in enumerate(_UNSPACED_RUN.split(run)):
            if place % 2:
                words += WordBreaker(part, "und")
            elif part:
                words.append(part)
        if "_" in run:  # it joins the words of a phrase
            words[start:] = regex.sub(" ?_ ?", "_", " ".join(words[start:])).split(" ")
    return words


def needs_segmentation(sample: str) -> bool:
    """Whether more of a text is in these scripts than a few quoted names would make."""
    least = max(_LEAST_SHARE * len(sample), 1)
    if sample.isascii():
        return False
    # Ten times as quick as the pattern, and enough to rule out text in most other scripts.
    codes = np.frombuffer(sample.encode("utf-32-le", "surrogatepass"), "<u4")
    if np.count_nonzero(codes >= 0x3000) + np.count_nonzero(codes - 0xE00 < 0xA00) < least:
        return False
    return sum(map(len, _UNSPACED_RUN.findall(sample))) >= least


def is_segmented(sample: str) -> bool:
    """Whether a text's words in these scripts have spaces between them already."""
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
