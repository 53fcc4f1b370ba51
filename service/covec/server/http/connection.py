"""One HTTP connection. uvicorn would wait for ever on a peer that stalls, and keep all of a head
of any length; here both are bounded."""

import asyncio
import time
from http import HTTPStatus
from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from covec.server.core.admission import AdmissionControl
from covec.server.core.status import Status, StatusError
from covec.server.http.errors import HttpError, error_reply

IDLE_SECONDS = 75  # longer than the 60 s for which load balancers commonly reuse a connection
_HEAD_BYTES = 1 << 16


class Connection(HttpToolsProtocol):
    _request_began: float | None  # None between requests
    _head_bytes = 0  # received since the last piece of a body
    _unsent = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._request_began = self._progressed = time.monotonic()

    def data_received(self, data: bytes) -> None:
        self._request_began = self._request_began or time.monotonic()
        self._head_bytes += len(data)
        self._unset_keepalive_if_required()
        try:
            self._parse(data)
        except httptools.HttpParserError:
            self._refuse(StatusError(Status.INVALID_ARGUMENT, "the request is not HTTP/1.1"))
        if self._head_bytes > _HEAD_BYTES:
            text = f"a request's line and headers are at most {_HEAD_BYTES:,} bytes"
            too_large = HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE
            self._refuse(HttpError(Status.RESOURCE_EXHAUSTED, text, http=too_large))

    def _parse(self, data: bytes) -> None:
        # Java's client and `curl --http2` offer an upgrade to HTTP/2 with their first request.
        # The parser then skips the body, so it is given the request again without the offer.
        while data:
            try:
                self.parser.feed_data(data)
                return
            except httptools.HttpParserUpgrade as upgrade:
                if (method := self.parser.get_method()) == b"CONNECT":
                    raise httptools.HttpParserError from None
                lines = [b"%s: %s\r\n" % pair for pair in self.headers if pair[0] != b"upgrade"]
                head = b"%s %s HTTP/1.1\r\n%s\r\n" % (method, self.url, b"".join(lines))
                data, self.parser = (
                    head + data[upgrade.args[0] :],
                    httptools.HttpRequestParser(self),
                )

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._request_began = self._request_began or time.monotonic()

    def on_headers_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            self._request_began, self._head_bytes = None, 0
            super().on_message_complete()

    def on_response_complete(self) -> None:
        self._progressed = time.monotonic()
        super().on_response_complete()

    def end_if_stalled(self, admission: AdmissionControl) -> None:
        now, timeout = time.monotonic(), admission.settings.stall_seconds
        unsent = self.transport.get_write_buffer_size()
        if unsent != self._unsent:
            self._unsent, self._progressed = unsent, now
        if unsent:  # the peer has yet to read its reply
            if now - self._progressed > timeout:
                self.transport.abort()
        elif self._request_began:
            if now - self._request_began > timeout and not self.transport.is_closing():
                self._refuse(admission.stalled(""))
        elif self.cycle.response_complete and now - self._progressed > IDLE_SECONDS:
            self.transport.close()

    def _refuse(self, error: StatusError) -> None:
        cycle: Any = self.cycle
        is_answered = cycle and cycle.response_started and cycle.more_body
        if not (is_answered or self.transport.is_closing()):
            reply = error_reply(error)
            status = HTTPStatus(reply.status_code)
            head = [f"HTTP/1.1 {status.value} {status.phrase}".encode(), b"connection: close"]
            head += map(b": ".join, reply.raw_headers)
            self.transport.write(b"\r\n".join([*head, b"", reply.body]))
        self.transport.close()
