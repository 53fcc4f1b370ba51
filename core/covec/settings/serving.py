"""The flags of `covec serve`, which are also the keywords of `Server`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from covec.contract.answers import Pooling
from covec.contract.arguments import listed, require_choice
from covec.contract.errors import BadInputError
from covec.settings.declaring import Location, flag, setting
from covec.settings.searching import Searching

_LAST_PORT = 65_535
_HOST = r"(?:[\w.-]+|\[[0-9a-f:.]+\])"
_HEADER_VALUES = {
    "allow_host": (_HOST, "a name without a port, such as vectors.example"),
    "allow_origin": (rf"\*|[a-z-]+://{_HOST}(?::\d+)?/?", "* or such as https://app.example:8443"),
}


@dataclass(frozen=True, kw_only=True)
class Serving(Searching):
    host: str = setting("127.0.0.1", "The address to listen on; 0.0.0.0 for all.")
    port: int | None = setting(50051, "gRPC's port; 0 takes any free one.", high=_LAST_PORT)
    http_port: int | None = setting(
        None, "Also serve JSON, OpenAI's API and the explorer here.", high=_LAST_PORT
    )
    metrics_port: int | None = setting(
        None, "Serve Prometheus metrics on this port.", high=_LAST_PORT
    )
    openai_pooling: Sequence[str] = setting(
        (),
        "How OpenAI's route pools a text's vectors, for all models or the one named: weighted "
        "suits search, and mean suits classifiers. Repeatable.",
        metavar="[NAME=]mean|weighted",
        usually="weighted",
    )
    wait: bool = setting(False, "Wait for a store or its first version, instead of failing.")
    poll_seconds: float = setting(1.0, "How often to look for a new current version.")
    drain_seconds: float = setting(20.0, "How long requests may run on after SIGTERM.")
    stall_seconds: float = setting(10.0, "How long a caller may take to send a request.")
    max_in_flight: int = setting(64, "Requests running or queued, in each process.", low=1)
    max_pinned: int = setting(2, "Pinned versions held in memory, for each store.", low=1)
    tls_cert: Location | None = setting(
        None, "Serve TLS with this certificate chain (PEM).", metavar="FILE"
    )
    tls_key: Location | None = setting(None, "The key of --tls-cert (PEM).", metavar="FILE")
    tls_client_ca: Location | None = setting(
        None, "Demand client certificates from this authority (PEM).", metavar="FILE"
    )
    allow_host: Sequence[str] = setting(
        (), "A Host that HTTP answers, besides loopback.", metavar="NAME"
    )
    allow_origin: Sequence[str] = setting((), "Let this origin's pages call HTTP.", metavar="URL")

    def __post_init__(self) -> None:
        object.__setattr__(self, "openai_pooling", _pooling_flags(self.openai_pooling))
        if self.port is None:  # which serves HTTP alone, and which the shared checks would refuse
            if self.http_port is None:
                raise BadInputError("there is no port to listen on; give --port or --http-port")
            replace(self, port=0)
            return
        super().__post_init__()
        for name in ("poll_seconds", "drain_seconds", "stall_seconds"):
            if not getattr(self, name):
                raise BadInputError(f"{flag(name)} must be a positive number")
        ports = [port for port in (self.port, self.http_port, self.metrics_port) if port]
        if len(set(ports)) < len(ports):
            raise BadInputError("--port, --http-port and --metrics-port must differ")
        for name, (pattern, example) in _HEADER_VALUES.items():
            for value in listed(getattr(self, name), name):
                if not re.fullmatch(pattern, value, re.ASCII | re.IGNORECASE):
                    raise BadInputError(f"{flag(name)} takes {example}, not {value!r}")
        wants_tls = self.tls_cert or self.tls_key or self.tls_client_ca
        if wants_tls and not (self.tls_cert and self.tls_key):
            raise BadInputError("TLS needs both --tls-cert and --tls-key")
        for pooling in self.poolings.values():
            require_choice(pooling, Pooling, "pooling")
        if self.poolings and self.http_port is None:
            raise BadInputError("--openai-pooling is for HTTP; give --http-port too")

    @property
    def poolings(self) -> dict[str, str]:
        """--openai-pooling by the model's name. The key "" holds that for all other models."""
        parts = (each.rpartition("=") for each in self.openai_pooling)
        return {name: pooling for name, _, pooling in parts}


def _pooling_flags(given: str | Mapping[str, str] | Sequence[str]) -> tuple[str, ...]:
    """Python may also give one pooling for all models, or a dict of them by name."""
    if isinstance(given, Mapping):
        return tuple(f"{name}={pooling}" for name, pooling in given.items())
    return (given,) if isinstance(given, str) else tuple(map(str, listed(given, "openai_pooling")))
