"""The served models by name, each following its store."""

import threading
from collections.abc import Callable
from concurrent.futures import Future

from covec.contract.errors import BadInputError, NotFoundError, SpaceMismatchError
from covec.server.core.served import Served
from covec.server.core.watcher import StoreWatcher
from covec.server.settings import Settings, Source
from covec.server.telemetry import Metrics
from covec.v1 import embedding_pb2 as pb


class Registry:
    def __init__(
        self, sources: list[Source], settings: Settings, metrics: Metrics, *, mapped: bool
    ) -> None:
        self.sources = {source.name: source for source in sources}
        self.ready: Future[None] = Future()  # done when every model is loaded, or one cannot be
        self._waits = settings.wait
        self._watchers = [StoreWatcher(source, settings, metrics, mapped) for source in sources]
        self._named = {watcher.name: watcher for watcher in self._watchers}
        if len(sources) == 1:
            self._named[""] = self._watchers[0]
        self._stopping, self._ready_lock = threading.Event(), threading.Lock()

    @property
    def is_ready(self) -> bool:
        return not self.is_stopping and all(watcher.current for watcher in self._watchers)

    @property
    def is_stopping(self) -> bool:
        return self._stopping.is_set()

    def current(self) -> dict[str, Served | None]:
        return {watcher.name: watcher.current for watcher in self._watchers}

    def label(self, name: str) -> str:
        """The name of the model that a caller means, or "" if there is none."""
        return watcher.name if (watcher := self._named.get(name)) else ""

    async def served(self, spec: pb.ModelSpec) -> Served:
        watcher = self._named.get(spec.name)
        if watcher is None:
            names = ", ".join(self.sources)
            if spec.name:
                raise NotFoundError(f"there is no model {spec.name[:80]!r}; there is: {names}")
            raise BadInputError(f"the server has several models; name one of: {names}")
        served = await watcher.served(spec.version if spec.HasField("version") else None)
        if spec.expected_space and spec.expected_space != served.model.space:
            raise SpaceMismatchError(
                f"version {served.model.version} is in space {served.model.space}, not "
                f"{spec.expected_space[:80]!r}; fetch your vectors again, or pin an earlier version"
            )
        return served

    def follow(self, polled: Callable[[], None]) -> None:
        """Load each model and keep it current, calling `polled` after each look at a store."""

        def report() -> None:
            polled()
            self._settle()

        for watcher in self._watchers:
            threading.Thread(
                target=watcher.follow,
                args=[self._stopping, report],
                name=f"covec-follow-{watcher.name}",
                daemon=True,  # stopping must not wait for an index to be built
            ).start()

    def stop(self) -> None:
        self._stopping.set()

    def _settle(self) -> None:
        with self._ready_lock:
            if self.ready.done():  # a loaded model is never without a version again
                return
            missing = [watcher for watcher in self._watchers if watcher.current is None]
            poll_errors = [watcher.poll_error for watcher in missing if watcher.poll_error]
            if not missing:
                self.ready.set_result(None)
            elif poll_errors and not self._waits:
                self.ready.set_exception(poll_errors[0])
