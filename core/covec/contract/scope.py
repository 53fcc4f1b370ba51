"""How many hits a search returns, and which entries may be among them.

Every search of `Model` and of the clients takes these keywords, so a filter is declared only here
and in the proto's `Filter`. `covec.model.filters` applies it.
"""

import inspect
import operator
from collections.abc import Iterable
from typing import NamedTuple, TypedDict, TypeVar

from covec.contract.arguments import Key, listed_keys
from covec.contract.errors import BadInputError

Class = TypeVar("Class", bound=type)

DEFAULT_K = 10


class Filters(TypedDict, total=False):
    """The keywords that every search takes. A hit must pass all that are given."""

    among: Iterable[Key] | None  # only these words, items or documents
    among_set: str | Iterable[str] | None  # only the members of this stored set, or of all these
    exclude: Iterable[Key]
    exclude_set: str | Iterable[str] | None  # no member of this stored set, or of any of these
    min_count: int  # only entries that occur this often in the corpus
    exact: bool  # bypass the approximate index


class Scope(NamedTuple):
    """`k` and the `Filters`, checked. It is hashable, so that a server can group searches by it."""

    k: int = DEFAULT_K
    among: tuple[str, ...] | None = None
    among_set: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    exclude_set: tuple[str, ...] = ()
    min_count: int = 0
    exact: bool = False

    @classmethod
    def of(cls, k: int, filters: Filters) -> "Scope":
        k = _whole_number(k, "k", 1)
        if not filters:
            return cls(k)
        if unknown := filters.keys() - cls._fields:
            raise TypeError(f"a search got an unexpected keyword argument {min(unknown)!r}")
        among = filters.get("among")
        return cls(
            k,
            among=None if among is None else tuple(listed_keys(among, "among")),
            among_set=_set_names(filters.get("among_set"), "among_set"),
            exclude=tuple(listed_keys(filters.get("exclude", ()), "exclude")),
            exclude_set=_set_names(filters.get("exclude_set"), "exclude_set"),
            min_count=_whole_number(filters.get("min_count", 0), "min_count", 0),
            exact=bool(filters.get("exact")),
        )

    @property
    def is_filtered(self) -> bool:
        return self != Scope(self.k, exact=self.exact)


def showing_filters(cls: Class) -> Class:
    """List the filters by name in the signature of each method that takes `**filters`."""
    defaults = Scope._field_defaults | {"among_set": None, "exclude_set": None}
    named = [
        inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=defaults[name], annotation=kind
        )
        for name, kind in Filters.__annotations__.items()
    ]
    for method in filter(inspect.isfunction, vars(cls).values()):
        signature = inspect.signature(method)
        if "filters" in signature.parameters:
            *others, _ = signature.parameters.values()
            vars(method)["__signature__"] = signature.replace(parameters=[*others, *named])
    return cls


def _whole_number(value: int, name: str, least: int) -> int:
    try:
        if operator.index(value) >= least:
            return operator.index(value)
    except TypeError:
        pass
    raise BadInputError(f"{name} must be a whole number of at least {least}, not {value!r}")


def _set_names(given: object, keyword: str) -> tuple[str, ...]:
    if given is None:
        return ()
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(name, str) for name in names):
        raise BadInputError(
            f"{keyword} is the name of a stored set, or a list of such names; "
            f"give words or ids to `{keyword.removesuffix('_set')}`"
        )
    return tuple(dict.fromkeys(map(str, names)))
