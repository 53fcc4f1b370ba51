"""Documents: texts with ids, for `search`. A term's contexts are the passages that hold it."""

import logging
from dataclasses import replace
from typing import Any

from distributed import Client
from numpy.typing import NDArray

from covec.contract.errors import BadInputError
from covec.evaluate.retrieval_sets import read_search_sets
from covec.model.documents.collection import analyzer_of
from covec.model.documents.terms import Analyzer
from covec.settings.declaring import Chosen
from covec.settings.documents import Judging
from covec.store.documents import DocumentSettings
from covec.store.files import Store
from covec.store.records import as_json
from covec.store.versions import Description, Version, open_version
from covec.train.arguments import with_promotion
from covec.train.cluster.tasks import Runner
from covec.train.documents import arguments
from covec.train.documents.arguments import changes_nothing
from covec.train.documents.blocks import ParentBlock, keep_documents
from covec.train.documents.contents import document_streams, embed_segment, term_streams
from covec.train.documents.reading import reader_of
from covec.train.documents.segments import Segment, analyze_block, merge_terms
from covec.train.documents.selection import Selected, select_documents
from covec.train.documents.stop_words import stop_words_of
from covec.train.documents.term_vectors import fit_vectors
from covec.train.ingest.given import Corpus
from covec.train.ingest.tokenizer_choice import spread
from covec.train.publishing import Contents, publish
from covec.train.request import Request

__all__ = ["changes_nothing", "keep_stream", "request_of", "run"]

_SAMPLED_BLOCKS, _SAMPLED_TEXTS, _SAMPLED_LENGTH = 8, 256, 2000  # to tell the scripts
_GROWTH_TO_RETRAIN = 2

log = logging.getLogger(__name__)


def request_of(command: str, store: Store, corpus: Corpus, chosen: Chosen) -> Request:
    request = arguments.request_of(command, store, corpus, chosen)
    return with_promotion(
        command,
        store,
        chosen,
        request,
        lambda paths: read_search_sets(paths, chosen.over(Judging())),
    )


def keep_stream(store: Store, client: Client, stream: Any, request: Request) -> Request:
    return replace(request, kept=[keep_documents(store, client, stream, reader_of(request))])


def run(runner: Runner, request: Request) -> Version:
    assert request.documents is not None
    store, stage, settings = runner.store, runner.progress.stage, request.documents.settings
    parent = open_version(store, request.parent) if request.parent else None
    with stage("read"):
        selected, ids = select_documents(runner, request, parent)
    with stage("count"):
        inherited = sum(isinstance(each.block, ParentBlock) for each in selected)
        analyzer = _analyzer(request, parent, _sample(store, selected[inherited:]))
        folder, length = f"{runner.scratch}/segments", settings.passage_length
        segments = runner.run_once(analyze_block, [(folder, s, analyzer, length) for s in selected])
        _report_empty(segments, ids)
        terms = merge_terms(runner, segments)
    with stage("fit"):
        fitted = fit_vectors(runner, segments, terms, settings, parent, inherited)
    with stage("embed"):
        pairs = zip(segments, terms.of_segments, strict=True)
        calls = [(folder, *pair, fitted.of_terms, fitted.vectors) for pair in pairs]
        embedded = runner.run_once(embed_segment, calls)
    if request.promotion.is_checked and runner.progress.status.detached:
        passages = sum(segment.passages for segment in segments)
        runner.budget.check_comparison(passages + len(fitted.words), settings.dim)
    streams = document_streams(store, ids, selected, segments, terms, embedded)
    description = Description(
        origin="train",
        tokenizer=analyzer.tokenizer,
        vectors="given",
        settings={"kind": "documents", **as_json(_with_size(settings, len(ids), request))},
        least_format=3,  # an earlier release would take the stems for words
    )
    streams += term_streams(store, terms, fitted, analyzer)
    return publish(runner, request, Contents(streams, description))


def _sample(store: Store, selected: list[Selected]) -> str:
    return "\n".join(
        text[:_SAMPLED_LENGTH]
        for block in spread(selected, _SAMPLED_BLOCKS)
        for text in spread(block.read_texts(store), _SAMPLED_TEXTS)
    )


def _analyzer(request: Request, parent: Version | None, sample: str) -> Analyzer:
    assert request.documents is not None
    suited = request.tokenizer.suited_to(sample)
    if parent:
        if suited != request.tokenizer:
            log.warning(
                "The new documents have a script without spaces, which this store does not cut "
                "into words; `covec train` on all of them with --tokenizer icu would search better"
            )
        return analyzer_of(parent)
    language = request.documents.settings.language
    return Analyzer(suited, language, stop_words_of(language))


def _report_empty(segments: list[Segment], ids: NDArray[Any]) -> None:
    if (empty := sum(segment.empty for segment in segments)) == len(ids):
        raise BadInputError(
            "no document holds a word to search by; check --text-column, or use --language none "
            "to keep stop words"
        )
    start = 0
    for segment in segments:
        if segment.empty:
            message = "%d document(s) have no word to search by and are never found, such as %.200r"
            log.warning(message, empty, ids[start + segment.first_empty])
            return
        start += segment.document_ends.length


def _with_size(settings: DocumentSettings, documents: int, request: Request) -> DocumentSettings:
    if request.parent is None:
        return replace(settings, fitted_documents=documents)
    if documents > _GROWTH_TO_RETRAIN * settings.fitted_documents:
        log.warning(
            "The vectors were fitted to %d document(s), and there are now %d; `covec train` on "
            "all of them would search better, in a new space",
            settings.fitted_documents,
            documents,
        )
    return settings
