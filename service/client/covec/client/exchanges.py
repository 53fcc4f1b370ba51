"""An exchange is a query written as a generator: it yields requests, is sent their replies and
returns the answer. It does no I/O, so the blocking and the asyncio client share it."""

from collections.abc import Callable, Generator, Sequence
from typing import Any, TypedDict, TypeVar

from covec.contract.arguments import or_fault
from covec.contract.errors import BadInputError, CovecError
from covec.v1 import limits

T = TypeVar("T")
Exchange = Generator[Any, Any, T]


def unsendable(error: Exception) -> BadInputError:
    """Protobuf refused a value: a lone surrogate, say, or a number out of range."""
    return BadInputError(f"this query cannot be sent: {error}")


def outdated(feature: str) -> CovecError:
    """A server ignores the fields that it does not know, so a reply has to confirm them."""
    return CovecError(f"this server is too old for {feature}; upgrade covec there")


def each_or_fault(make: Callable[..., T], *columns: Sequence[Any]) -> list[T | BadInputError]:
    """A message for each query of a batch, or the error that takes its place."""

    def message(*query: Any) -> T:
        if isinstance(query[0], BadInputError):
            raise query[0]
        try:
            return make(*query)
        except BadInputError:
            raise
        except (ValueError, TypeError, OverflowError) as error:
            raise unsendable(error) from None

    return [or_fault(message, *query) for query in zip(*columns, strict=True)]


def column(replies: list[Any], field: str) -> list[Any]:
    values = []
    for reply in replies:
        values += getattr(reply, field)[:]
    return values


class Origin(TypedDict):
    version: int
    space: str


def origin(reply: Any) -> Origin:
    model = reply.model
    return {"version": model.version, "space": model.space}


def send(request: Any) -> Exchange[Any]:
    if (size := request.ByteSize()) > limits.REQUEST_BYTES:
        raise BadInputError(
            f"a request of {size:,} bytes is over the limit of {limits.REQUEST_BYTES:,}; "
            "send less at a time"
        )
    reply = yield request
    require_revision(request, reply)
    return reply


def require_revision(request: Any, reply: Any) -> None:
    if request.model.revision > reply.model.revision:
        raise outdated("this query's options")


def in_parts(
    request_for: Callable[[Sequence[T]], Any], items: Sequence[T], most: int
) -> Exchange[list[Any]]:
    """Send a batch in as many requests as the limits demand, all to the first reply's version."""
    replies: list[Any] = []
    start = 0
    while start < len(items):
        part = items[start : start + most]
        request = request_for(part)
        if replies:
            request.model.version = replies[0].model.version
            request.model.expected_space = replies[0].model.space
        if len(part) > 1 and request.ByteSize() > limits.REQUEST_BYTES:
            most = len(part) // 2
            continue
        replies.append((yield from send(request)))
        start += len(part)
    return replies
