"""Why a request failed, in terms that each transport turns into its own."""

import enum
import logging

from covec.contract.errors import (
    BadInputError,
    DamagedStoreError,
    NotFoundError,
    RetryableError,
    SpaceMismatchError,
    StoreError,
)

log = logging.getLogger(__name__)


class Status(enum.Enum):
    """The names are those that embedding.proto lists, and the metrics' `code`."""

    INVALID_ARGUMENT = enum.auto()
    NOT_FOUND = enum.auto()
    FAILED_PRECONDITION = enum.auto()
    UNAUTHENTICATED = enum.auto()
    PERMISSION_DENIED = enum.auto()
    RESOURCE_EXHAUSTED = enum.auto()
    DEADLINE_EXCEEDED = enum.auto()
    UNAVAILABLE = enum.auto()
    DATA_LOSS = enum.auto()
    INTERNAL = enum.auto()


class StatusError(Exception):
    """A status, with text that was written for the caller."""

    def __init__(self, status: Status, text: str) -> None:
        # gRPC sends it in a header, which clients limit to 8 KiB once percent-encoded.
        super().__init__(text[:600].encode(errors="replace")[:600].decode(errors="ignore"))
        self.status = status


def explained(error: BaseException) -> StatusError:
    """What a caller is told of an error."""
    match error:
        case StatusError():
            return error
        case NotFoundError():
            return StatusError(Status.NOT_FOUND, str(error))
        case BadInputError():
            return StatusError(Status.INVALID_ARGUMENT, str(error))
        case SpaceMismatchError():
            return StatusError(Status.FAILED_PRECONDITION, str(error))
    # The text of any other error may hold paths, so it goes to the log alone.
    log.error("a request failed", exc_info=error)
    match error:
        case DamagedStoreError():
            return StatusError(Status.DATA_LOSS, "the version is damaged")
        case StoreError() | RetryableError():
            return StatusError(Status.UNAVAILABLE, "the store cannot be read at present")
    return StatusError(Status.INTERNAL, "internal error; the server's log has the cause")
