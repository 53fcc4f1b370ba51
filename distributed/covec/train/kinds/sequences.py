"""Sequences: items in order, as lines or as an event log, for `predict`."""

import logging
import os
from dataclasses import replace
from typing import Any, cast

from covec.contract.errors import BadInputError
from covec.evaluate.sequences import read_sequence_check
from covec.evaluate.testsets import TestSet
from covec.events.catalogs import packed_frame
from covec.io.listing import find_files
from covec.settings.declaring import Chosen, flag, locations
from covec.settings.events import CatalogLayout, Events, Recommending
from covec.store.counts import open_counts
from covec.store.files import Store
from covec.store.items import CatalogColumns, scoring_of
from covec.store.records import digest
from covec.store.versions import Version, current_number, open_version
from covec.train import arguments
from covec.train.cluster.tasks import Runner
from covec.train.counting.stages import make_counts
from covec.train.ingest.event_log import keep_log, log_of
from covec.train.ingest.given import Corpus
from covec.train.items.stages import catalog_for, fit_items, replace_catalog
from covec.train.kinds import windows
from covec.train.kinds.windows import count_windows, keep_stream
from covec.train.publishing import publish
from covec.train.request import CatalogFiles, ItemRequest, Request

__all__ = ["changes_nothing", "keep_stream", "request_of", "run"]

# Items are ids: each one may be asked about, and neither case nor spelling means anything.
_DEFAULTS = Chosen(
    {"tokenizer": "whitespace", "kind": "sequences", "min_count": 1, "window": 50, "backward": 0.05}
)

log = logging.getLogger(__name__)


def _catalog_files(
    store: Store, chosen: Chosen, request: Request, before: CatalogColumns | None
) -> CatalogFiles | None:
    asked = chosen.over(Recommending(catalog_header=before.header if before else None))
    if asked.catalog is None:
        if names := [name for name in chosen.among(Recommending) if name.startswith("catalog")]:
            raise BadInputError(f"{flag(names[0])} needs --catalog; add it, or drop both")
        return None
    # The log's encoding, delimiter and nulls hold for it too, but not its own format or columns.
    reading = replace(
        request.reading, header=asked.catalog_header, corpus_format=None, text_column=None
    )
    layout = chosen.over(before.layout if before and before.layout else CatalogLayout())
    given = cast(Any, asked.catalog)
    if isinstance(given, str | os.PathLike | list | tuple):
        return CatalogFiles(find_files(locations(given), outside=store.url), reading, layout)
    return CatalogFiles([], reading, layout, packed_frame(given))


def _with_items(store: Store, corpus: Corpus, chosen: Chosen, request: Request) -> Request:
    """A job that builds on the store's events keeps what the current version was given."""
    number = request.parent or (None if corpus.is_given else current_number(store))
    before = scoring_of(open_version(store, number)) if number else None
    usual = Recommending()
    if before:
        usual = Recommending(
            half_life=before.half_life, score_weights="tuned" if before.tunes else "fixed"
        )
    asked = chosen.over(usual)
    catalog = _catalog_files(store, chosen, request, before.catalog if before else None)
    if "half_life" in chosen.values and not (request.events or request.counts):
        raise BadInputError("--half-life applies to an event log; add --group-by, or leave it out")
    items = ItemRequest(
        catalog=catalog,
        catalog_from=number if before and before.catalog and not catalog else None,
        half_life=asked.half_life,
        tunes=asked.score_weights == "tuned",
    )
    # A catalogue that lies in the log's folder is no part of the log.
    files = [file for file in request.files if not catalog or file not in catalog.files]
    return replace(request, files=files, items=None if items == ItemRequest() else items)


def _with_new_events(request: Request, events: Events, corpus: Corpus, chosen: Chosen) -> Request:
    if "weights" in chosen.values and not corpus.is_given:
        raise BadInputError("the store keeps each event's weight; for others, give the log again")
    if corpus.is_given and events.until is not None and "until" not in chosen.values:
        log.warning("The events from %s on, which --until left out, are now used", events.until)
        return replace(request, events=replace(events, until=None))
    return request


def request_of(command: str, store: Store, corpus: Corpus, chosen: Chosen) -> Request:
    request = arguments.request_of(command, store, corpus, chosen, _DEFAULTS)
    if request.events:
        request = _with_new_events(request, request.events, corpus, chosen)
    if request.fitting:
        request = _with_items(store, corpus, chosen, request)

    def read(paths: list[str]) -> list[TestSet]:
        method = open_counts(store, request.counts).method if request.counts else None
        events = method.events if method else request.events
        return [read_sequence_check(path, request.reading, events) for path in paths]

    return arguments.with_promotion(command, store, chosen, request, read)


def _changes_only_catalog(store: Store, request: Request) -> bool:
    if not windows.changes_nothing(store, request):
        return False
    parent, asked = open_version(store, request.parent), request.items or ItemRequest()
    if (before := scoring_of(parent)) is None or "ngrams" in parent.arrays:
        return request.items is None
    return (asked.half_life, asked.tunes) == (before.half_life, before.tunes)


def changes_nothing(store: Store, request: Request) -> bool:
    if not _changes_only_catalog(store, request):
        return False
    if request.items is None or request.items.catalog is None:
        return True
    before = scoring_of(open_version(store, request.parent))
    return bool(
        before and before.catalog and before.catalog.source == digest(request.items.catalog)
    )


def run(runner: Runner, request: Request) -> Version | None:
    store = runner.store
    catalog = catalog_for(runner, request.items or ItemRequest())  # first, so that it fails early
    if catalog and _changes_only_catalog(store, request):
        parent = open_version(store, request.parent)
        return publish(runner, request, replace_catalog(runner, parent, catalog))
    if request.events and not request.counts:
        kept = keep_log(runner, request, request.events)
        counts, events = make_counts(runner, request, kept), kept.selected
        runner.progress.note(counts=counts.id)
    else:
        counts, events = count_windows(runner, request), None
    if request.fitting is None:
        return None
    events = events or log_of(runner, counts)
    return publish(runner, request, fit_items(runner, request, counts, events, catalog))
