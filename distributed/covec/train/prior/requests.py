"""When an update adapts the current version, and what it then asks for. Nothing is written here."""

import logging
from dataclasses import replace

from covec.contract.errors import BadInputError
from covec.settings.declaring import Chosen, flag
from covec.settings.events import Events
from covec.settings.jobs import Adapting, Dropping
from covec.settings.reading import Reading
from covec.settings.training import MAX_DIM, Counting, Fitting
from covec.store.adapted import adaptation_of, adapted_sources, source_id
from covec.store.files import Store
from covec.store.versions import Version, open_version
from covec.train import arguments
from covec.train.ingest.given import Corpus
from covec.train.request import Prior, Request

_USUAL_WEIGHT = 1.0
# A domain's text is scarce, so its rarer words and farther contexts are worth counting.
_SCARCE_TEXT, _SCARCE_BYTES = Counting(min_count=2, window=30), 50_000_000
_BYTES_A_TOKEN = 6

log = logging.getLogger(__name__)


def _can_recount(version: Version) -> bool:
    is_trained = version.description.origin in ("train", "update") and version.fitting
    return bool(is_trained and (counts := version.find_counts()) and counts.method)


def _has_tokens(store: Store, request: Request) -> bool:
    return {source.id for source in request.kept} <= set(store.names("tokens"))


def _adapting_request(
    parent: Version, corpus: Corpus, chosen: Chosen, known: set[str], reading: Reading
) -> Request:
    """`known` are the ids of sources that the parent's vectors have been shaped by already."""
    for name in chosen.among(Dropping, Events):
        if chosen.values[name]:
            raise BadInputError(
                f"{flag(name)} does not apply where `update` adapts version {parent.number} to "
                "new text; leave it out, or use `covec train`"
            )
    if not corpus.is_given:
        raise BadInputError("give the text to adapt to")
    before, given = adaptation_of(parent), arguments.files_of(parent.store, corpus)
    files = [file for file in given if source_id(file) not in known]
    weight = chosen.over(Adapting()).prior_weight
    if weight is None:
        weight = before.weight if before else _USUAL_WEIGHT
    elif before and given and not files and weight != before.weight:
        raise BadInputError(
            f"version {parent.number} is adapted to this text already; to try another "
            f"--prior-weight, first promote version {parent.description.parent}"
        )
    return Request(
        files=files,
        reading=chosen.over(reading),
        tokenizer=parent.description.tokenizer,
        fitting=chosen.over(Fitting(dim=min(parent.dim, MAX_DIM))),
        chooses_blend=True,
        parent=parent.number,
        prior=Prior(weight, list(map(source_id, given))),
    )


def update_request(store: Store, corpus: Corpus, chosen: Chosen) -> Request:
    """One that counts all the text again if it can, unless `--prior-weight` is given."""
    parent = open_version(store)
    known, reading = adapted_sources(parent), Reading()
    if chosen.over(Adapting()).prior_weight is None:
        if _can_recount(parent):
            request = arguments.request_of("update", store, corpus, chosen, Chosen({}))
            if _has_tokens(store, request) or not corpus.is_given:
                return request
            known, reading = set(map(source_id, request.kept)), request.reading
        log.info("The store lacks the text of version %d, so it is the prior", parent.number)
    return _adapting_request(parent, corpus, chosen, known, reading)


def for_its_size(request: Request) -> Request:
    """With the counting that suits its text. A stream's size is known only once it is kept."""
    size = sum(file.size or 0 for file in request.files)
    size += _BYTES_A_TOKEN * sum(source.tokens for source in request.kept)
    return replace(request, counting=_SCARCE_TEXT if size < _SCARCE_BYTES else Counting())


def is_adapted_already(store: Store, request: Request) -> bool:
    assert request.parent is not None
    known = adapted_sources(open_version(store, request.parent))
    return not request.files and known >= set(map(source_id, request.kept))
