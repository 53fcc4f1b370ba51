"""Every error that covec raises on purpose. Its text is one line: the cause, then the fix."""

from collections.abc import Sequence


class CovecError(Exception):
    exit_status = 1


class BadInputError(CovecError, ValueError):
    """A file, setting or query that the user has to change."""

    exit_status = 2


class UnknownWordError(CovecError, KeyError):
    """A word that the version does not hold."""

    exit_status = 2

    def __init__(self, word: str, suggestions: Sequence[str] = ()) -> None:
        super().__init__(word)
        self.word = word
        self.suggestions = tuple(suggestions)

    def __str__(self) -> str:
        message = f"{self.word!r} is not in the vocabulary"
        if self.suggestions:
            message += f"; did you mean {' or '.join(map(repr, self.suggestions))}?"
        return message


class NotFoundError(BadInputError):
    """A store, version, model or job that does not exist."""


class SpaceMismatchError(CovecError):
    """The version's coordinates are not those that the caller expected."""

    exit_status = 4


class StoreError(CovecError):
    """An object in the store could not be read or written."""


class DamagedStoreError(StoreError):
    """An object in the store is missing or fails its checksum."""


class StoreBusyError(CovecError):
    exit_status = 3


class CheckFailedError(CovecError):
    """A version was published, but did not become current."""

    exit_status = 4


class RetryableError(CovecError):
    """A cluster, store or server was out of reach; the same request may work later."""

    exit_status = 75
