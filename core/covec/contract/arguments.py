"""The words, texts and lists that queries take, checked alike by a `Model` and by a `Client`."""

import numbers
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, get_args

from covec.contract.answers import Like
from covec.contract.errors import BadInputError

T = TypeVar("T")
Key = str | int  # a word, or the id of an item or a document

_EXACT_FLOATS = 2**53  # from here on, a float may have lost an id's last digits


def listed(items: Iterable[T], name: str) -> list[T]:
    # One string would otherwise pass as a list of its letters.
    is_one = isinstance(items, (str, bytes)) or getattr(items, "ndim", None) == 0
    if is_one or not hasattr(items, "__iter__"):
        raise BadInputError(f"{name} must be a list, not one {type(items).__name__}")
    # A frame would pass as the names of its columns. Dask gives a series those too.
    if hasattr(type(items), "columns") and getattr(items, "ndim", 2) != 1:
        raise BadInputError(f"{name} must be a list or one column, not a table")
    return list(items)


def require_choice(value: object, choices: Any, name: str) -> None:
    """`choices` is a `Literal` type."""
    if value not in (allowed := get_args(choices)):
        listing = (" or " if len(allowed) == 2 else ", ").join(allowed)
        raise BadInputError(f"there is no {name} {value!r}; use {listing}")


def well_formed(text: str) -> str:
    """The text with U+FFFD for each lone surrogate, such as half of an emoji that was cut off."""
    if text.isascii():
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def listed_texts(texts: Iterable[Any], name: str) -> list[str]:
    """Texts from a list, an array or a series, with an empty one for each null."""
    if getattr(texts, "ndim", 1) > 1:
        raise BadInputError(f"{name} must be a list or one column, not a table")
    found = listed(texts.tolist() if hasattr(texts, "tolist") else texts, name)
    return [well_formed(t) if isinstance(t, str) else _null_text(t, name) for t in found]


def _null_text(value: object, name: str) -> str:
    is_nan = isinstance(value, numbers.Real) and value != value
    if value is None or is_nan or type(value).__name__ == "NAType":  # pandas may be absent
        return ""
    raise BadInputError(f"each of the {name} must be a string, not {type(value).__name__}")


def is_integer(value: object) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


def is_key(value: object) -> bool:
    return isinstance(value, str) or is_integer(value)


def key_of(key: object) -> str:
    """A word, or an id as training writes it. One null turns a column of integers into floats."""
    if isinstance(key, str):
        return well_formed(key)
    if is_integer(key):
        return str(key)
    if isinstance(key, float) and key.is_integer() and abs(key) < _EXACT_FLOATS:
        return str(int(key))
    found = key if isinstance(key, float) else type(key).__name__
    raise BadInputError(f"a word or an item must be text or an integer, not {found}")


def listed_keys(keys: Iterable[Any], name: str) -> list[str]:
    given = keys if isinstance(keys, (list, tuple)) else listed(keys, name)
    return [key if isinstance(key, str) and key.isascii() else key_of(key) for key in given]


def key_groups(
    groups: Iterable[Iterable[Key]], name: str, size: int
) -> list[list[str] | BadInputError]:
    """A batch of pairs or triples, with an error in the place of each invalid one."""
    groups = listed(groups, name)
    if groups and all(isinstance(group, str) for group in groups):  # one group, given as the batch
        raise BadInputError(f"each of the {name} must be a list, not one str")
    return [or_fault(_key_group, group, name, size) for group in groups]


def _key_group(group: Iterable[Key], name: str, size: int) -> list[str]:
    keys = listed_keys(group, f"each of the {name}")
    if len(keys) != size:
        raise BadInputError(f"each of the {name} must have {size} words")
    return keys


def single_search(query: str | None, like: Key | None) -> str | Like:
    if like is None and query is not None:
        return query
    if like is not None and query is None:
        return Like(like)
    raise BadInputError("give a query, or else a document's id as `like`")


def search_queries(queries: Iterable[Any]) -> list[str | Like | BadInputError]:
    """A batch of texts and `Like`s, with an error in the place of each that is neither."""
    return [or_fault(_search_query, query) for query in listed(queries, "queries")]


def _search_query(query: object) -> str | Like:
    if isinstance(query, Like):
        return Like(key_of(query.id))
    return well_formed(query) if isinstance(query, str) else _null_text(query, "queries")


def or_fault(read: Callable[..., T], *query: Any) -> T | BadInputError:
    """What `read` makes of one query of a batch, or the error that takes its place."""
    try:
        return read(*query)
    except BadInputError as error:
        return BadInputError(*error.args)  # without a traceback, which would hold the batch


def valid(queries: Iterable[T | BadInputError]) -> list[T]:
    return [query for query in queries if not isinstance(query, BadInputError)]


def with_faults(queries: Iterable[object], answers: Iterable[T]) -> list[T | BadInputError]:
    """The answers to a batch's `valid` queries, with the others' errors back in their places."""
    in_order = iter(answers)
    return [query if isinstance(query, BadInputError) else next(in_order) for query in queries]
