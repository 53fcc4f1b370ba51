"""Who may call. A page in a browser can reach loopback too, under its own origin or, by pointing
its own name there, under a foreign Host."""

import ipaddress
from collections.abc import Mapping

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from covec.server.core.admission import AdmissionControl
from covec.server.core.status import Status, StatusError
from covec.server.http.errors import error_reply
from covec.server.settings import Settings

_PROBES = "/healthz", "/readyz"


def allowed_origins(settings: Settings) -> list[str]:
    """As browsers write them."""
    origins = (origin.lower().rstrip("/") for origin in settings.allow_origin)
    return [o.removesuffix(":443" if o.startswith("https:") else ":80") for o in origins]


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def _is_embedded_elsewhere(headers: Mapping[str, str]) -> bool:
    """A GET for another site's image or frame has no Origin, and could yet load a version."""
    is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
    return is_foreign and headers.get("sec-fetch-dest") != "document"


class _Guard:
    def __init__(self, app: ASGIApp, admission: AdmissionControl) -> None:
        self._app, self._admission = app, admission

    def check(self, path: str, headers: Mapping[str, str]) -> None:
        raise NotImplementedError

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        try:
            self.check(scope["path"], Headers(scope=scope))
        except StatusError as error:
            app = error_reply(error)
        await app(scope, receive, send)


class SiteGuard(_Guard):
    def __init__(self, app: ASGIApp, admission: AdmissionControl) -> None:
        super().__init__(app, admission)
        settings = admission.settings
        self._checks_host = _is_loopback(settings.host) or bool(settings.allow_host)
        self._hosts = {settings.host, *(host.lower() for host in settings.allow_host)}
        self._origins = set(allowed_origins(settings))

    def check(self, path: str, headers: Mapping[str, str]) -> None:
        host = headers.get("host", "localhost").lower()  # only a program can leave it out
        name, _, port = host.rpartition(":")
        name = name if port.isdigit() else host
        is_ours = name in self._hosts or _is_loopback(name)
        if self._checks_host and not is_ours and not self._is_probe(path):
            raise self._refusal(f"this server is not {host[:80]!r}; see its --allow-host")
        origin = headers.get("origin")
        if origin is None:
            if _is_embedded_elsewhere(headers):
                raise self._refusal("another site's page may link here, or call with CORS")
        elif origin.partition("://")[2] != host and not self._origins & {origin, "*"}:
            raise self._refusal(f"pages of {origin[:80]!r} may not call; see --allow-origin")

    def _is_probe(self, path: str) -> bool:
        """An orchestrator asks by the address that it gave the container."""
        return path in _PROBES and not _is_loopback(self._admission.settings.host)

    def _refusal(self, text: str) -> StatusError:
        return self._admission.refusal("", Status.PERMISSION_DENIED, text)


class TokenGuard(_Guard):
    def check(self, path: str, headers: Mapping[str, str]) -> None:
        # The explorer's own files hold nothing of a model, and it is they that ask for the token.
        if not (path in _PROBES or path == "/" or path.startswith("/assets/")):
            self._admission.authorise("", headers.get("authorization", ""))
