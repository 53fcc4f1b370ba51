"""Checks a request against the limits that embedding.proto states."""

from collections.abc import Sequence
from typing import TypeVar, cast

from covec.contract.errors import BadInputError
from covec.v1 import limits

T = TypeVar("T")


def batch(items: Sequence[T], name: str, most: int) -> list[T]:
    if not 0 < len(items) <= most:
        raise BadInputError(f"a request takes 1 to {most:,} {name}, not {len(items):,}")
    return cast(list[T], items[:])  # a slice of a repeated field is a list


def word_count(count: int, most: int, name: str = "a query") -> None:
    if count > most:
        raise BadInputError(f"{name} takes at most {most:,} words, not {count:,}")


def words(
    given: Sequence[str], most: int = limits.LOOKUP_WORDS, name: str = "a request"
) -> list[str]:
    word_count(len(given), most, name)
    found = cast(list[str], given[:])
    if found and (longest := max(map(len, found))) > limits.WORD_CHARACTERS:
        raise BadInputError(
            f"a word has at most {limits.WORD_CHARACTERS:,} characters, not {longest:,}"
        )
    return found
