"""Reads a user's list of phrases."""

from dataclasses import replace

from covec.contract.errors import BadInputError
from covec.io.lists import read_list
from covec.settings.declaring import Location
from covec.text.tokenizer import MAX_TOKEN_LENGTH, PHRASE_JOINT, Tokenizer


def make_tokenizer(
    kind: str | None = None,
    keep_case: bool = False,
    phrases_path: Location | None = None,
) -> Tokenizer:
    """A tokeniser whose phrases are the lines of a UTF-8 file, split as the corpus will be."""
    tokenizer = Tokenizer.newest(kind or "words", keep_case)
    if phrases_path is None:
        return tokenizer
    phrases = []
    for line in read_list(phrases_path, "phrases"):
        phrase = tuple(tokenizer.candidates(line))
        if len(PHRASE_JOINT.join(phrase)) > MAX_TOKEN_LENGTH:
            raise BadInputError(
                f"{phrases_path}: {line[:40]!r}… is over {MAX_TOKEN_LENGTH} characters, the limit "
                "for a phrase; write one phrase a line"
            )
        phrases.append(phrase)
    tokenizer = replace(tokenizer, phrases=tuple(phrases))
    if not tokenizer.phrases:
        raise BadInputError(
            f"{phrases_path} holds no phrase of two or more tokens; "
            "write one a line, with spaces, such as: new york"
        )
    return tokenizer
