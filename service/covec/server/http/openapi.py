"""The OpenAPI description, from the same records that check the requests."""

from typing import Any

import msgspec

from covec.server.http import bodies, openai
from covec.server.http.errors import STATUSES, ErrorResponse
from covec.v1 import embedding_pb2 as pb

Json = dict[str, Any]

# Each unary RPC has a POST, but for those that a GET answers.
QUERIES = [
    rpc
    for rpc in pb.DESCRIPTOR.services_by_name["EmbeddingService"].methods
    if not rpc.server_streaming and rpc.name not in ("GetInfo", "ListModels")
]

_MODEL = {
    "name": "model",
    "in": "path",
    "required": True,
    "description": "NAME, NAME@VERSION to pin a version, or NAME@space:SPACE to expect a space.",
    "schema": {"type": "string"},
}


class ModelInfo(msgspec.Struct):
    """Also holds the other keys that `covec info --json` prints for a version."""

    id: str
    owned_by: str
    version: int
    space: str
    words: int
    dim: int
    methods: list[str]


class Health(msgspec.Struct):
    status: str


def query_path(rpc: bodies.Descriptor) -> str:
    return f"/v1/models/{{model}}/{rpc.name.lower()}"


class _Description:
    def __init__(self) -> None:
        self.paths: Json = {}
        self.schemas: Json = {}

    def add(
        self, path: str, name: str, summary: str, reply: type, body: type | None = None
    ) -> Json:
        failures = ", ".join(f"{http.value} {status.name}" for status, http in STATUSES.items())
        operation: Json = {
            "operationId": name,
            "summary": summary,
            "parameters": [_MODEL] if "{model}" in path else [],
            "responses": {
                "200": {"description": "The answer.", **self._content(reply)},
                "default": {
                    "description": f"{failures}, and 413 for a body over 4 MiB.",
                    **self._content(ErrorResponse),
                },
            },
        }
        if body:
            operation["requestBody"] = {"required": True, **self._content(body)}
        self.paths[path] = {"post" if body else "get": operation}
        return operation

    def _content(self, kind: type) -> Json:
        (schema,), parts = msgspec.json.schema_components(
            [kind], ref_template="#/components/schemas/{name}"
        )
        self.schemas |= parts
        return {"content": {"application/json": {"schema": schema}}}


def describe() -> Json:
    api = _Description()
    for rpc in QUERIES:
        body, reply = bodies.record(rpc.input_type, True), bodies.record(rpc.output_type, False)
        api.add(query_path(rpc), rpc.name.lower(), bodies.comments()[rpc.full_name], reply, body)
    api.add("/v1/models/{model}", "info", "What a version holds and supports.", ModelInfo)
    api.add("/v1/models", "models", "The served models, as OpenAI lists them.", openai.ModelList)
    summary = "Text vectors, as OpenAI's API gives them."
    api.add(
        "/v1/embeddings", "embeddings", summary, openai.EmbeddingsResponse, openai.EmbeddingsRequest
    )
    api.add("/healthz", "healthz", "Whether the process runs.", Health)["security"] = []
    api.add("/readyz", "readyz", "Whether every model is loaded.", Health)["security"] = []
    return {
        "openapi": "3.1.0",
        "info": {"title": "covec", "version": "1"},
        "servers": [{"url": "."}],  # relative to this document, so a proxy's path prefix is kept
        "paths": api.paths,
        "components": {
            "schemas": api.schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{"token": []}, {}],
    }
