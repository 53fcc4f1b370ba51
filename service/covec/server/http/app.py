"""The routes, and the guards around them all."""

import json
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

import msgspec
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import BaseRoute, Match, Route

from covec.contract.errors import BadInputError
from covec.server.core.admission import AdmissionControl
from covec.server.core.dispatcher import Dispatcher
from covec.server.core.status import Status, StatusError
from covec.server.explorer import routes as explorer
from covec.server.http import bodies, openai, openapi
from covec.server.http.errors import HttpError, error_reply
from covec.server.http.guards import SiteGuard, TokenGuard, allowed_origins
from covec.server.http.routing import converted, json_reply, model_spec, read_body
from covec.v1 import embedding_pb2 as pb


def _name_model(spec: pb.ModelSpec, path: str) -> None:
    """Complete a body's `model` with what the path says."""
    named = model_spec(path)
    given = dict(spec.ListFields())
    for field, value in named.ListFields():
        if given.get(field, value) != value:
            raise BadInputError(f"the path and the body differ in the model's {field.name}")
    spec.MergeFrom(named)


def _query_route(
    admission: AdmissionControl, dispatcher: Dispatcher, rpc: bodies.Descriptor
) -> Route:
    method, write = rpc.name, bodies.writer(rpc.output_type)

    async def endpoint(request: Request) -> Response:
        body = await read_body(admission, method, request)
        with admission.call(method, request.is_disconnected) as call:
            asked = await converted(call, len(body), bodies.read, rpc.input_type, body)
            _name_model(asked.model, request.path_params["model"])
            reply = await dispatcher.answer(method, asked, call)
            return await converted(call, reply.ByteSize(), lambda: json_reply(write(reply)))

    return Route(openapi.query_path(rpc), endpoint, methods=["POST"])


def _own_routes(admission: AdmissionControl, dispatcher: Dispatcher) -> list[Route]:
    description = openapi.describe()

    async def info(request: Request) -> Response:
        with admission.call("GetInfo") as call:
            served = await call.served(model_spec(request.path_params["model"]))
            reply = await dispatcher.answer_from(served, "GetInfo", pb.GetInfoRequest(), call)
            model_version = bodies.writer(reply.model.DESCRIPTOR)(reply.model)
            entry = msgspec.to_builtins(openai.model_entry(served.name, served))
            names = entry | {"model": model_version, "size": reply.size}
            return json_reply(names | json.loads(reply.details_json))

    async def alive(_: Request) -> Response:
        return json_reply({"status": "SERVING"})

    async def ready(_: Request) -> Response:
        if not admission.registry.is_ready:
            raise StatusError(Status.UNAVAILABLE, "a model is not loaded yet, or the server stops")
        return json_reply({"status": "SERVING"})

    async def described(_: Request) -> Response:
        return json_reply(description)

    return [
        Route("/v1/models/{model}", info),
        Route("/healthz", alive),
        Route("/readyz", ready),
        Route("/openapi.json", described),
    ]


async def _failed(_: Request, error: Any) -> Response:
    return error_reply(error)


def _without_slash(request: Request) -> Response | None:
    """Redirect /v1/models/ to /v1/models. The address is relative, unlike Starlette's own, so it
    holds behind a proxy that adds a path prefix or TLS."""
    path = request.scope["path"]
    trimmed = {**request.scope, "path": path.rstrip("/")}
    if trimmed["path"] == path or all(
        route.matches(trimmed)[0] is Match.NONE for route in request.app.routes
    ):
        return None
    up = "../" * (len(path) - len(trimmed["path"]))
    query = request.scope["query_string"].decode("latin-1")
    name = quote(trimmed["path"].rpartition("/")[2], safe="@:")
    return RedirectResponse(up + name + (query and f"?{query}"))


async def _unrouted(request: Request, error: Any) -> Response:
    if error.status_code == 404 and (redirect := _without_slash(request)):
        return redirect
    status = Status.NOT_FOUND if error.status_code == 404 else Status.INVALID_ARGUMENT
    path, allowed = request.scope["path"], (error.headers or {}).get("Allow")
    fix = "see /openapi.json"
    if allowed:
        fix = "use POST" if "POST" in allowed else "use GET"
    elif path in ("/embeddings", "/models"):
        fix = "end the base URL with /v1"
    text = f"there is no {request.method} {path[:80]!r}; {fix}"
    reply = error_reply(HttpError(status, text, http=HTTPStatus(error.status_code)))
    reply.headers.update(error.headers or {})
    return reply


def application(admission: AdmissionControl) -> Starlette:
    dispatcher = Dispatcher(admission)
    routes: list[BaseRoute] = [
        *(_query_route(admission, dispatcher, rpc) for rpc in openapi.QUERIES),
        *openai.routes(admission, dispatcher),
        *_own_routes(admission, dispatcher),
        *explorer.routes(admission),
    ]
    guards = [Middleware(SiteGuard, admission)]
    if origins := allowed_origins(admission.settings):  # before the token, which a preflight lacks
        guards.append(Middleware(CORSMiddleware, origins, ["GET", "POST"], ["*"]))
    if admission.settings.token:
        guards.append(Middleware(TokenGuard, admission))
    handlers = {StatusError: _failed, HTTPException: _unrouted}
    app = Starlette(routes=routes, middleware=guards, exception_handlers=handlers)
    app.router.redirect_slashes = False
    app.state.arriving_bytes = 0  # of all the bodies that are being read
    return app
