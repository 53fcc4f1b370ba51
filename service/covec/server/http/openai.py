"""OpenAI's embeddings API, so that a program written for it needs only another base URL."""

import base64
import re
from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from covec.contract.errors import BadInputError
from covec.server.core.admission import AdmissionControl
from covec.server.core.dispatcher import Dispatcher
from covec.server.core.served import Served
from covec.server.core.status import Status
from covec.server.http.errors import HttpError
from covec.server.http.routing import converted, decoded, json_reply, model_spec, read_body
from covec.v1 import embedding_pb2 as pb
from covec.v1 import limits
from covec.v1.enums import POOLINGS

_INPUTS = 2_048  # OpenAI's limit, up to which its users' programs fill a request


class EmbeddingsRequest(msgspec.Struct):
    """Other fields, such as `user`, are ignored."""

    model: Annotated[str, msgspec.Meta(description="NAME, NAME@VERSION or NAME@space:SPACE")]
    input: str | list[str]
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: Annotated[int | None, msgspec.Meta(description="Only the model's own")] = None


class Embedding(msgspec.Struct, kw_only=True):
    """All zeros where nothing in the text has a vector. Otherwise of length 1, unless the server
    pools this model by the mean."""

    object: Literal["embedding"] = "embedding"
    index: int
    embedding: list[float] | str


class Usage(msgspec.Struct):
    """Tokens as the version's own tokeniser cuts them."""

    prompt_tokens: int
    total_tokens: int


class EmbeddingsResponse(msgspec.Struct, kw_only=True):
    """`model` is NAME@VERSION. Stored vectors apply while `space` is the same."""

    object: Literal["list"] = "list"
    data: list[Embedding]
    model: str
    usage: Usage
    version: int
    space: str


class ModelEntry(msgspec.Struct, kw_only=True):
    """`created`, `version` and `space` are of the version served; 0 and empty before the first."""

    id: str
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = "covec"
    version: int = 0
    space: str = ""


class ModelList(msgspec.Struct, kw_only=True):
    object: Literal["list"] = "list"
    data: list[ModelEntry]


def _refusal(param: str, text: str) -> HttpError:
    return HttpError(Status.INVALID_ARGUMENT, text, param=param)


def _read(body: bytes) -> tuple[EmbeddingsRequest, list[str]]:
    try:
        asked = decoded(body, EmbeddingsRequest)
    except BadInputError as error:
        if not re.search(r"got `(int|array)` - at `\$\.input\[", str(error)):
            raise
        raise _refusal(
            "input",
            "input must be text, not token ids: covec has its own tokeniser. "
            "In LangChain, set check_embedding_ctx_length=False",
        ) from None
    texts = [asked.input] if isinstance(asked.input, str) else asked.input
    if not 0 < len(texts) <= _INPUTS:
        raise _refusal("input", f"input takes 1 to {_INPUTS:,} texts, not {len(texts):,}")
    return asked, texts


def _written(replies: list[pb.EmbedResponse], as_base64: bool) -> Response:
    model_version, raw = replies[0].model, b"".join(reply.vectors for reply in replies)
    vectors = np.frombuffer(raw, "<f4").reshape(-1, replies[0].dim)
    rows: Any = [base64.b64encode(row).decode() for row in vectors] if as_base64 else vectors
    tokens = sum(sum(reply.tokens) for reply in replies)
    return json_reply(
        EmbeddingsResponse(
            data=[Embedding(index=index, embedding=row) for index, row in enumerate(rows)],
            model=f"{model_version.name}@{model_version.version}",
            usage=Usage(tokens, tokens),
            version=model_version.version,
            space=model_version.space,
        )
    )


def model_entry(name: str, served: Served | None) -> ModelEntry:
    if served is None:
        return ModelEntry(id=name)
    created = round(datetime.fromisoformat(served.version.created).timestamp())
    return ModelEntry(
        id=name,
        created=created,
        version=served.model_version.version,
        space=served.model_version.space,
    )


def routes(admission: AdmissionControl, dispatcher: Dispatcher) -> list[Route]:
    poolings = admission.settings.poolings

    async def embeddings(request: Request) -> Response:
        body = await read_body(admission, "Embeddings", request)
        with admission.call("Embeddings", request.is_disconnected) as call:
            asked, texts = await converted(call, len(body), _read, body)
            served = await call.served(model_spec(asked.model))
            if asked.dimensions not in (None, dim := served.model.dim):
                text = f"{served.name!r} has {dim} dimensions, and cannot give {asked.dimensions}"
                raise _refusal("dimensions", f"{text}; leave `dimensions` out")
            pooling = POOLINGS[poolings.get(served.name) or poolings.get("", "weighted")]
            replies = []
            for start in range(0, len(texts), limits.TEXTS):
                part = texts[start : start + limits.TEXTS]
                embed = pb.EmbedRequest(texts=part, pooling=pooling)
                replies.append(await dispatcher.answer_from(served, "Embed", embed, call))
            as_base64 = asked.encoding_format == "base64"
            return await converted(call, 4 * dim * len(texts), _written, replies, as_base64)

    async def models(_: Request) -> Response:
        with admission.call("ListModels"):
            current = admission.registry.current().items()
            return json_reply(
                ModelList(data=[model_entry(name, served) for name, served in current])
            )

    return [Route("/v1/embeddings", embeddings, methods=["POST"]), Route("/v1/models", models)]
