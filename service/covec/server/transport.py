"""The base of the gRPC and HTTP transports. Each has its own thread and event loop, so that a
flood on one does not delay the other's callers."""

import abc
import asyncio
import contextlib
import sys
import threading
from concurrent.futures import Future

from covec.server.core.admission import AdmissionControl
from covec.server.core.threads import search_on_one_core

if sys.platform == "win32":
    from asyncio import SelectorEventLoop as new_event_loop
else:
    from uvloop import new_event_loop


class Transport(abc.ABC):
    def __init__(self, admission: AdmissionControl, shared: bool) -> None:
        """`shared` is for one of several processes on the port."""
        self.admission, self.shared = admission, shared
        self._port: Future[int] = Future()
        self._stopping: Future[None] = Future()
        name = f"covec-{type(self).__name__}"
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    @abc.abstractmethod
    def listening(self) -> contextlib.AbstractAsyncContextManager[int]:
        """Open the port and give its number. On leaving, close it and finish what is in flight."""

    def start(self) -> int:
        self._thread.start()
        return self._port.result()

    def stop(self) -> None:
        self._stopping.set_result(None)

    def join(self) -> None:
        self._thread.join()

    def _run(self) -> None:
        search_on_one_core()
        try:
            with asyncio.Runner(loop_factory=new_event_loop) as runner:
                runner.run(self._serve())
        except Exception as error:
            if self._port.done():
                raise
            self._port.set_exception(error)

    async def _serve(self) -> None:
        async with self.listening() as port:
            self._port.set_result(port)
            await asyncio.wrap_future(self._stopping)
