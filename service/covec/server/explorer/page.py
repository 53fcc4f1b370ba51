"""The page and its files. They hold nothing of a model, so they need no token."""

import secrets
from importlib.util import find_spec
from pathlib import Path

import jinja2
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, Response
from starlette.routing import BaseRoute, Route

from covec.server.core.status import Status, StatusError

_OWN = Path(__file__).with_name("assets")
# Not left to the system's table of types, which on Windows may call a script plain text.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-{nonce}'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "cache-control": "no-cache",  # or a browser might mix the modules of two releases
    "referrer-policy": "no-referrer",
}


def _folder(package: str) -> Path:
    """Found without importing the package, which would cost the server a second."""
    spec = find_spec(package)
    assert spec and spec.origin, f"{package} is not installed"
    return Path(spec.origin).parent


def _assets() -> dict[str, Path]:
    own = (path for path in _OWN.rglob("*") if path.suffix in _TYPES)
    report = _folder("covec.evaluate.report") / "templates"
    bokeh = _folder("bokeh") / "server" / "static" / "js"
    return {
        **{path.relative_to(_OWN).as_posix(): path for path in own},
        **{f"report/{name}": report / name for name in ("theme.css", "comparison.css")},
        **{f"bokeh/{name}": bokeh / name for name in ("bokeh.min.js", "bokeh-api.min.js")},
    }


def routes(*, needs_token: bool) -> list[BaseRoute]:
    assets = _assets()
    template = jinja2.Template((_OWN / "index.html").read_text("utf-8"), autoescape=True)
    # Named in the page, the modules load at once and not one level of imports after another.
    modules = [name for name in assets if name.endswith(".js") and not name.startswith("bokeh/")]

    async def page(_: Request) -> Response:
        nonce = secrets.token_urlsafe(16)
        text = template.render(nonce=nonce, needs_token=needs_token, modules=modules)
        policy = {"content-security-policy": _POLICY.format(nonce=nonce)}
        return HTMLResponse(text, headers=_HEADERS | policy)

    async def asset(request: Request) -> Response:
        if (path := assets.get(request.path_params["name"])) is None:
            raise StatusError(Status.NOT_FOUND, "the explorer has no such file")
        reply = FileResponse(path, 200, _HEADERS, _TYPES[path.suffix], stat_result=path.stat())
        if request.headers.get("if-none-match") == reply.headers["etag"]:
            return Response(status_code=304, headers=_HEADERS)
        return reply

    return [Route("/", page), Route("/assets/{name:path}", asset)]
