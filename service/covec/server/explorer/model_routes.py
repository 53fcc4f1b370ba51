"""The explorer's own routes of a loaded version, beside the public queries."""

import logging
import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np
from starlette.requests import Request
from starlette.routing import BaseRoute

from covec.contract.answers import Hits
from covec.contract.errors import BadInputError
from covec.evaluate.drift import TOP_WORDS
from covec.evaluate.examples import example_words
from covec.evaluate.review import kind_of
from covec.model import Model
from covec.model.model import catalog_of, vocabulary_of
from covec.server.core import bounds
from covec.server.core.admission import AdmissionControl
from covec.server.core.served import Served
from covec.server.explorer.background import BackgroundResults, Pending, run_in_process
from covec.server.explorer.documents import DocumentLexicon, Question, Rankings, rankings
from covec.server.explorer.lexicon import Entry, Lexicon
from covec.server.explorer.locating import locate, neighborhood
from covec.server.explorer.maps import Map, MapCache
from covec.server.explorer.tasks import MapTask
from covec.server.explorer.texts import Texts, rank
from covec.server.http.routing import model_route
from covec.server.telemetry import fields
from covec.store.versions import Version

_EXAMPLES = 16
_LIT_NEIGHBORS = 12
_RANDOM_ANALOGIES = 200

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Overview:
    version: int
    space: str
    created: str
    size: int  # words, items or documents
    dim: int
    methods: list[str]
    spelling: bool
    kind: str
    labelled: bool
    examples: list[Entry]


@dataclass(frozen=True)
class Words:
    words: list[str]


@dataclass(frozen=True)
class MapPoint:
    word: str
    label: str | None
    score: float
    x: float
    y: float
    on_map: bool


def _parameter(request: Request, name: str) -> str:
    if not (text := request.query_params.get(name)):
        raise BadInputError(f"give ?{name}=")
    return bounds.words([text])[0]


def _random_analogy_cosines(model: Model) -> list[float]:
    """The cosine of 3CosAdd's best answer to questions of three frequent words taken at random."""
    frequent = np.argsort(-model.counts, kind="stable")[:TOP_WORDS]
    if len(frequent) < 4:
        return []
    words, random = vocabulary_of(model).words, np.random.default_rng(0)
    drawn = (random.choice(frequent, 3, replace=False) for _ in range(_RANDOM_ANALOGIES))
    answers = model.analogy_batch([[words[each] for each in ids] for ids in drawn], 1)
    return [round(hits[0].score, 4) for hits in answers if isinstance(hits, Hits) and hits]


def _map_of(version: Version) -> Map:
    kept = MapCache(version).find()
    return kept.map if kept else run_in_process(MapTask(version.store.url, version.number), Map)


def _lexicon_of(served: Served, labels: Mapping[str, str]) -> Lexicon | DocumentLexicon:
    model, kind = served.model, kind_of(served.version)
    if kind == "documents":
        return DocumentLexicon(model, labels)
    vocabulary = vocabulary_of(model)
    if labels and not any(vocabulary.ids.keys() & {id, id.lower()} for id in labels):
        named = fields(model=served.name, first_id=next(iter(labels)))
        log.warning("no id in --labels is an item of this model", extra=named)
    catalog = catalog_of(model) if kind == "sequences" else None
    return Lexicon(vocabulary, model.counts, labels, catalog=catalog)


class ModelRoutes:
    def __init__(self, labels: Mapping[str, Mapping[str, str]]) -> None:
        """`labels` are those of each model, by its name."""
        self._labels, self._maps = labels, BackgroundResults[Map]()
        self._lexicons = WeakKeyDictionary[Model, Lexicon | DocumentLexicon]()
        self._cosines = WeakKeyDictionary[Model, list[float]]()
        self._lock = threading.Lock()

    def routes(self, admission: AdmissionControl) -> list[BaseRoute]:
        return [
            model_route(admission, "overview", self._overview),
            model_route(admission, "complete", self._complete),
            model_route(admission, "entries", self._entries, body=Words),
            model_route(admission, "rank", rank, body=Texts),
            model_route(admission, "random-analogies", self._random_analogies),
            model_route(admission, "rankings", self._rankings, body=Question),
            model_route(admission, "map", self._map),
            model_route(admission, "locate", self._locate),
        ]

    def _lexicon(self, served: Served) -> Lexicon | DocumentLexicon:
        with self._lock:
            if served.model not in self._lexicons:
                self._lexicons[served.model] = _lexicon_of(served, self._labels[served.name])
            return self._lexicons[served.model]

    def _overview(self, served: Served, _: Request) -> Overview:
        model, info, lexicon = served.model, served.model.info(), self._lexicon(served)
        if isinstance(lexicon, DocumentLexicon):
            examples = lexicon.examples(_EXAMPLES // 2)
        else:
            examples = lexicon.entries(example_words(model, _EXAMPLES))
        return Overview(
            version=model.version,
            space=model.space,
            created=served.version.created,
            size=len(lexicon),
            dim=model.dim,
            methods=info["methods"],
            spelling=info["spelling"],
            kind=kind_of(served.version),
            labelled=lexicon.has_labels,
            examples=examples,
        )

    def _rankings(self, served: Served, _: Request, body: Question) -> Rankings:
        return rankings(served.model, body, self._labels[served.name])

    def _complete(self, served: Served, request: Request) -> list[Entry]:
        return self._lexicon(served).complete(_parameter(request, "q"))

    def _entries(self, served: Served, _: Request, body: Words) -> list[Entry]:
        return self._lexicon(served).entries(bounds.words(body.words))

    def _random_analogies(self, served: Served, _: Request) -> list[float]:
        if served.model not in self._cosines:
            self._cosines[served.model] = _random_analogy_cosines(served.model)
        return self._cosines[served.model]

    def _pending_map(self, version: Version) -> Pending[Map]:
        return self._maps.poll(MapCache(version).key, lambda: _map_of(version))

    def _map(self, served: Served, _: Request) -> Pending[Map]:
        pending, lexicon = self._pending_map(served.version), self._lexicon(served)
        if pending.result is None or not lexicon.has_labels:
            return pending
        labels = list(map(lexicon.label, pending.result.words))
        return replace(pending, result=replace(pending.result, labels=labels))

    def _locate(self, served: Served, request: Request) -> Pending[list[MapPoint]]:
        """A word and then its neighbours, on the map. Nothing if the word is unknown."""
        model, pending = served.model, self._pending_map(served.version)
        if pending.result is None:
            return Pending(None, pending.seconds)
        if not (scores := neighborhood(model, _parameter(request, "word"), _LIT_NEIGHBORS)):
            return Pending([], 0)
        points, label = locate(model, pending.result, list(scores)), self._lexicon(served).label
        found = zip(scores.items(), points, strict=True)
        return Pending([MapPoint(word, label(word), score, *at) for (word, score), at in found], 0)
