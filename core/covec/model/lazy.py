"""Attributes that are loaded on first use, once, however many threads ask."""

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class lazy(Generic[T]):
    # functools.cached_property has one lock for all instances in Python 3.11, and none after.
    def __init__(self, load: Callable[[Any], T]) -> None:
        self._load, self._name = load, load.__name__
        self.__doc__ = load.__doc__

    def __get__(self, owner: Any, kind: type | None = None) -> T:
        if owner is None:
            return self  # type: ignore[return-value]
        held = vars(owner)
        with held.setdefault(f"{self._name} lock", threading.Lock()):
            if self._name not in held:
                held[self._name] = self._load(owner)
            return held[self._name]
