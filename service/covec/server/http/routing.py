"""What every route shares: reading its body and its model's name, and writing its reply."""

import codecs
import re
from collections.abc import Callable
from http import HTTPStatus
from typing import Any, TypeVar

import msgspec
import numpy as np
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from covec.contract.errors import BadInputError
from covec.server.core.admission import AdmissionControl, Call
from covec.server.core.served import Served
from covec.server.core.status import Status, StatusError
from covec.server.http.errors import HttpError
from covec.v1 import embedding_pb2 as pb
from covec.v1 import limits

T = TypeVar("T")

_QUICK_BYTES = 16_384  # more JSON than this is read or written on a thread
# An escaped backslash, a surrogate pair, or half of one, which is what the group catches.
_ESCAPES = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|\\u(d[89a-f][0-9a-f]{2})", re.IGNORECASE)
_MODEL = re.compile(r"(?P<name>[^@]*)(?:@(?:(?P<version>[0-9]{1,9})|space:(?P<space>.+)))?")


def model_spec(text: str) -> pb.ModelSpec:
    """Read NAME, NAME@VERSION or NAME@space:SPACE."""
    if not (match := _MODEL.fullmatch(text)):
        raise BadInputError(f"write NAME, NAME@VERSION or NAME@space:SPACE, not {text[:80]!r}")
    version = int(match["version"]) if match["version"] else None
    return pb.ModelSpec(name=match["name"], version=version, expected_space=match["space"] or "")


def _too_large(admission: AdmissionControl, method: str) -> HttpError:
    text = f"a request is at most {limits.REQUEST_BYTES:,} bytes; send less at a time"
    status = admission.refusal(method, Status.RESOURCE_EXHAUSTED, text).status
    return HttpError(status, text, http=HTTPStatus.REQUEST_ENTITY_TOO_LARGE)


async def read_body(admission: AdmissionControl, method: str, request: Request) -> bytes:
    """A request's body, before it takes a slot. Its connection bounds how long this waits."""
    if int(request.headers.get("content-length", 0)) > limits.REQUEST_BYTES:
        raise _too_large(admission, method)
    if request.headers.get("content-encoding", "identity") != "identity":
        text = "the body must not be compressed"
        status = admission.refusal(method, Status.INVALID_ARGUMENT, text).status
        raise HttpError(status, text, http=HTTPStatus.UNSUPPORTED_MEDIA_TYPE)
    body, room = bytearray(), admission.settings.max_in_flight * limits.REQUEST_BYTES
    state = request.app.state
    try:
        with admission.arriving():
            async for piece in request.stream():
                body += piece
                state.arriving_bytes += len(piece)
                if len(body) > limits.REQUEST_BYTES:
                    raise _too_large(admission, method)
                if len(body) > _QUICK_BYTES and state.arriving_bytes > room:
                    text = "too many large requests are arriving; retry later"
                    raise admission.refusal(method, Status.RESOURCE_EXHAUSTED, text)
    except ClientDisconnect:
        raise StatusError(Status.DEADLINE_EXCEEDED, "the caller has gone") from None
    finally:
        state.arriving_bytes -= len(body)
    return bytes(body)


def _without_lone_surrogates(body: bytes) -> bytes | bytearray:
    """JavaScript writes half of an emoji as an escape, which msgspec refuses. It becomes U+FFFD."""
    if b"\\ud" not in body and b"\\uD" not in body:
        return body
    mended = bytearray(body)
    for escape in _ESCAPES.finditer(body):
        if escape[1]:
            mended[escape.start(1) : escape.end(1)] = b"fffd"
    return mended


def decoded(body: bytes, kind: type[T]) -> T:
    """Nothing is built that `kind` does not declare, so no nesting can run deep."""
    try:
        text = _without_lone_surrogates(body.removeprefix(codecs.BOM_UTF8))
        return msgspec.json.decode(text, type=kind)
    except msgspec.ValidationError as error:
        raise BadInputError(f"{error}; /openapi.json describes the body") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise BadInputError(f"the body must be a JSON object in UTF-8: {error}") from None


async def converted(call: Call, size: int, convert: Callable[..., T], *arguments: Any) -> T:
    """Convert so many bytes to or from JSON, without holding up the event loop."""
    if size <= _QUICK_BYTES:
        return convert(*arguments)
    return await call.in_thread(convert, *arguments)


def json_reply(content: object, status: int = 200) -> Response:
    """Arrays are converted one at a time, since Python's floats take eight times their memory."""
    return Response(
        msgspec.json.encode(content, enc_hook=np.ndarray.tolist),
        status,
        media_type="application/json",
    )


def model_route(
    admission: AdmissionControl, path: str, work: Callable[..., object], *, body: type | None = None
) -> Route:
    """GET /v1/models/NAME/`path`, answered on a thread by `work(served, request)` with a `Response`
    or with what becomes JSON. Given a `body` type it is a POST, and `work` also gets the body."""
    method = path.title()

    def answer(served: Served, request: Request, raw: bytes) -> Response:
        content = work(served, request, decoded(raw, body)) if body else work(served, request)
        return content if isinstance(content, Response) else json_reply(content)

    async def endpoint(request: Request) -> Response:
        raw = await read_body(admission, method, request) if body else b""
        with admission.call(method, request.is_disconnected) as call:
            served = await call.served(model_spec(request.path_params["model"]))
            return await call.in_thread(answer, served, request, raw)

    return Route(f"/v1/models/{{model}}/{path}", endpoint, methods=["POST" if body else "GET"])
