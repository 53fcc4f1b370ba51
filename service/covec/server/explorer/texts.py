"""The Texts view's ranking of lines against a query."""

from dataclasses import dataclass

from starlette.requests import Request

from covec.contract.errors import BadInputError
from covec.model.model import token_weights
from covec.model.pooling import TokenWeight
from covec.server.core import bounds
from covec.server.core.served import Served

MAX_LINES, MAX_CHARACTERS = 1000, 100_000


@dataclass(frozen=True)
class Texts:
    query: str
    lines: list[str]


@dataclass(frozen=True)
class RankedLine:
    place: int  # among the lines as given
    score: float | None  # None for a text without tokens
    tokens: list[TokenWeight]


@dataclass(frozen=True)
class Ranking:
    query: list[TokenWeight]
    lines: list[RankedLine]


def rank(served: Served, _: Request, body: Texts) -> Ranking:
    texts = [body.query, *bounds.batch(body.lines, "lines", MAX_LINES)]
    if (length := sum(map(len, texts))) > MAX_CHARACTERS:
        raise BadInputError(f"paste at most {MAX_CHARACTERS:,} characters, not {length:,}")
    vectors = served.model.embed(texts, pooling="weighted").vectors
    query, *tokens = (token_weights(served.model, text) for text in texts)
    lines = [
        RankedLine(place, score if query and tokens[place] else None, tokens[place])
        for place, score in enumerate((vectors[1:] @ vectors[0]).clip(-1, 1).tolist())
    ]
    return Ranking(query, sorted(lines, key=lambda line: 2 if line.score is None else -line.score))
