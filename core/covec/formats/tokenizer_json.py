"""A Hugging Face tokeniser that cuts text as a version does, and knows a given list of words.

Its normaliser removes what lies between tokens. One regular expression then finds the tokens:
first any key that plain rules would not give, such as a phrase, and otherwise a run of letters.
"""

import sys
from collections.abc import Iterable
from functools import cache
from itertools import groupby
from typing import NamedTuple

import regex
import tokenizers
from tokenizers import Regex, normalizers, pre_tokenizers
from tokenizers.models import WordLevel

from covec.text.keys import odd_keys, spaced
from covec.text.segmentation import UNSPACED_LETTER, has_unspaced
from covec.text.tokenizer import PHRASE_JOINT, Tokenizer

UNKNOWN = "[UNK]"

# Each is one branch of the regular expression, which is compiled whenever the model is loaded.
MAX_SPECIAL_KEYS = 200_000
_MAX_SPECIAL_LENGTH = 80  # characters, as the engine limits the depth of groups
_INVISIBLE = r"[\p{Default_Ignorable_Code_Point}\p{Me}\u0640]"


class WordTokenizer(NamedTuple):
    """Token 0 is `UNKNOWN`, and token i + 1 is the word at `places[i]` of the given list."""

    tokenizer: tokenizers.Tokenizer
    places: list[int]


@cache
def _all_characters() -> str:
    return "".join(map(chr, (*range(0xD800), *range(0xE000, sys.maxunicode + 1))))


def _ranges(character_class: str) -> str:
    """The inside of a class, spelled out, as engines differ in their syntax and their Unicode."""
    runs = regex.findall(f"{character_class}+", _all_characters(), regex.V1)
    return "".join("-".join(map(_escaped, dict.fromkeys(run[0] + run[-1]))) for run in runs)


def _escaped(text: str) -> str:
    return "".join(c if c.isalnum() else f"\\x{{{ord(c):X}}}" for c in text)


def _longest_of(keys: Iterable[str]) -> str:
    """A pattern that tries longer keys first. It has the shape of a trie, to fail quickly."""
    ordered = sorted(set(keys))
    if len(ordered) == 1:
        return _escaped(ordered[0])
    branches = [
        _escaped(first) + _longest_of(key[1:] for key in alike)
        for first, alike in groupby(filter(None, ordered), key=lambda key: key[0])
    ]
    return f"(?:{'|'.join(branches)}){'' if ordered[0] else '?'}"


def _normalizer(tokenizer: Tokenizer, keys: list[str], has_spaces: bool) -> normalizers.Normalizer:
    """Signs stay only if a key has them. With `has_spaces`, one space parts a phrase's tokens."""
    letter, steps = tokenizer.token_character, list[normalizers.Normalizer]()
    used = "".join(sorted(set("".join(keys))))
    signs = _escaped(regex.sub(rf"[{letter}\s]", "", used, flags=regex.V1))
    if tokenizer.phrases:  # a listed phrase is joined across punctuation, but not across lines
        steps.append(normalizers.Replace(Regex(f"[^{_ranges(letter)}{signs}\\n\\r]+"), " "))
    elif tokenizer.makes_words:
        if "'" in used:
            steps.append(normalizers.Replace("’", "'"))
        steps.append(normalizers.Replace(Regex(f"[^{_ranges(letter)}{signs}\\s]+"), "\n"))
    if has_spaces and not tokenizer.phrases:
        steps.append(normalizers.Replace(Regex(r"[^\S\n\r]+"), " "))
    if not tokenizer.makes_words:
        return normalizers.Sequence(steps)
    steps.append(normalizers.NFKC() if tokenizer.revision > 1 else normalizers.NFC())
    if tokenizer.lowers_case:
        if "ς" in used:  # the library lowers each letter without looking at the next
            steps.append(normalizers.Replace(Regex(r"(?<=\p{L})Σ(?!\p{L})"), "ς"))
        steps.append(normalizers.Lowercase())
    if tokenizer.revision > 1:
        dropped = f"[{_ranges(f'[{letter}&&{_INVISIBLE}]')}]"
        dot = r"|(?<=i)\x{307}" if tokenizer.lowers_case else ""  # İ lowers to i and a dot
        steps.append(normalizers.Replace(Regex(dropped + dot), ""))
    return normalizers.Sequence(steps)


def _token_pattern(tokenizer: Tokenizer, special: list[str]) -> str:
    letter = tokenizer.token_character
    in_run = f"[{letter}--{UNSPACED_LETTER}]" if tokenizer.segments else letter
    run, is_in_run = f"[{_ranges(in_run)}]", regex.compile(in_run, regex.V1).match
    is_sign = regex.compile(r"\p{P}" if tokenizer.makes_words else "(?!)").match

    def surroundings(key: str) -> tuple[str, str]:
        """What may not stand before and after it. The comma after a word is not the key ","."""
        if is_sign(key) and not any(map(str.isalnum, key)):
            return r"(?<!\S)", r"(?!\S)"
        return f"(?<!{run})" if is_sign(key) else "", f"(?!{run})" if is_in_run(key[-1]) else ""

    groups: dict[tuple[str, str], list[str]] = {}
    for key in special:
        groups.setdefault(surroundings(key), []).append(key)
    # Keys that end in a sign come first, so that "u.s." wins over "u.s".
    patterns = [_longest_of(keys).join(around) for around, keys in sorted(groups.items())]
    single = [f"[{_ranges(UNSPACED_LETTER)}]\\p{{M}}*"] if tokenizer.segments else []
    return "|".join([*patterns, f"{run}+", *single])


def _special_keys(tokenizer: Tokenizer, words: list[str]) -> dict[str, str]:
    """The words that are not one plain run, each as a text has it."""
    # A listed phrase with no vector is joined all the same, and then unknown.
    texts = {PHRASE_JOINT.join(phrase): " ".join(phrase) for phrase in tokenizer.phrases}
    texts |= {word: word for word in odd_keys(words, tokenizer) if word not in texts}
    if tokenizer.unlisted_phrases:
        texts |= {word: spaced(word) for word in words if PHRASE_JOINT in word.strip(PHRASE_JOINT)}
    if tokenizer.segments:
        texts |= {word: word for word in words if has_unspaced(word) and word not in texts}
    return texts


def word_tokenizer(tokenizer: Tokenizer, words: list[str]) -> WordTokenizer:
    """Of words that its normaliser makes equal, it knows the one so spelled, or else the first."""
    texts = _special_keys(tokenizer, words)
    has_spaces = any(" " in text for text in texts.values())
    normalizer = _normalizer(tokenizer, [*words, *texts.values()], has_spaces)
    written = {word: normalizer.normalize_str(texts.get(word, word)) for word in (*words, *texts)}
    special = [written[word] for word in dict.fromkeys((*words, *texts)) if word in texts]
    special = [key for key in special if 0 < len(key) <= _MAX_SPECIAL_LENGTH and key == key.strip()]

    place_of: dict[str, int] = {}
    for place, word in enumerate(words):
        token = written[word].replace(" ", PHRASE_JOINT)
        if token.strip() and token != UNKNOWN and (token == word or token not in place_of):
            place_of[token] = place
    tokens = sorted(place_of, key=place_of.__getitem__)
    ids = {token: number for number, token in enumerate([UNKNOWN, *tokens])}

    result = tokenizers.Tokenizer(WordLevel(ids, UNKNOWN))
    pattern = Regex(_token_pattern(tokenizer, special[:MAX_SPECIAL_KEYS]))
    steps: list[pre_tokenizers.PreTokenizer] = [
        pre_tokenizers.Split(pattern, "removed", invert=True)
    ]
    if has_spaces:
        steps.append(pre_tokenizers.Metaspace(PHRASE_JOINT, "never", split=False))
    result.normalizer, result.pre_tokenizer = normalizer, pre_tokenizers.Sequence(steps)
    return WordTokenizer(result, [place_of[token] for token in tokens])
