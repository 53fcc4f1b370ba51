"""The HTTP transport's port, from opening to draining."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import cast

import uvicorn

from covec.server import ports
from covec.server.core.admission import AdmissionControl
from covec.server.http.app import application
from covec.server.http.connection import IDLE_SECONDS, Connection
from covec.server.transport import Transport


class _Server(uvicorn.Server):
    def __init__(self, admission: AdmissionControl) -> None:
        self._admission, tls = admission, admission.settings.tls_context()
        config = uvicorn.Config(
            application(admission),
            http=Connection,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            headers=[("x-content-type-options", "nosniff")],
            timeout_keep_alive=IDLE_SECONDS,
            timeout_graceful_shutdown=cast(int, admission.settings.drain_seconds),
            ssl_context_factory=(lambda *_: tls) if tls else None,
        )
        super().__init__(config)

    async def end_stalled(self) -> None:
        while True:
            await asyncio.sleep(min(1, self._admission.settings.stall_seconds / 4))
            for connection in list(self.server_state.connections):
                cast(Connection, connection).end_if_stalled(self._admission)


class HttpTransport(Transport):
    @contextlib.asynccontextmanager
    async def listening(self) -> AsyncIterator[int]:
        host, port = self.admission.settings.host, self.admission.settings.http_port or 0
        server = _Server(self.admission)
        with ports.claim(host, port, "--http-port", shared=self.shared) as held:
            with ports.naming_failures(host, port, "--http-port"):
                held.listen(server.config.backlog)
            serving = asyncio.create_task(server.serve([held]))
            watching = asyncio.create_task(server.end_stalled())
            yield held.getsockname()[1]
            server.should_exit = True
            await serving
            watching.cancel()
