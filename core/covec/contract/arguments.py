"""The lists that queries take, checked alike by a `Model` and by a `Client`."""

from collections.abc import Iterable
from typing import TypeVar

from covec.contract.errors import BadInputError

T = TypeVar("T")


def listed(items: Iterable[T], name: str) -> list[T]:
    # One string would otherwise pass as a list of its letters.
    if isinstance(items, (str, bytes)) or not hasattr(items, "__iter__"):
        raise BadInputError(f"{name} must be a list, not one {type(items).__name__}")
    return list(items)


def groups(items: Iterable[Iterable[str]], name: str, size: int) -> list[list[str]]:
    found = [listed(group, f"each of the {name}") for group in listed(items, name)]
    if any(len(group) != size for group in found):
        raise BadInputError(f"each of the {name} must have {size} words")
    if not all(isinstance(word, str) for group in found for word in group):
        raise BadInputError("each word must be text")
    return found
