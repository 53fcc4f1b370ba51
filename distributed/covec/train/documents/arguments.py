"""From the arguments of a command to a request, for documents. Nothing is written here."""

import fnmatch
import logging
from dataclasses import replace

from covec.contract.errors import BadInputError
from covec.events.id_lists import read_ids
from covec.settings.declaring import Chosen, Location, flag, locations
from covec.settings.documents import Analysis, DocumentLayout, Judging, Removing
from covec.settings.jobs import Dropping, Promoting, Submitting
from covec.settings.reading import Reading
from covec.settings.training import Counting, Fitting, Tokenizing
from covec.store.documents import DocumentSettings, Indexing, document_settings
from covec.store.files import Store
from covec.store.records import digest
from covec.store.versions import Version, open_version
from covec.train.arguments import files_of
from covec.train.documents.reading import common_root, is_markdown
from covec.train.ingest.given import Corpus
from covec.train.ingest.tokenizer_choice import make_tokenizer
from covec.train.request import Request

_GROUPS = (
    *(Analysis, DocumentLayout, Judging, Removing),
    *(Dropping, Promoting, Submitting, Reading, Tokenizing),
)
_SHARED_WITH_WORDS = "kind", "dim", "max_vocab", "seed"

log = logging.getLogger(__name__)


def request_of(command: str, store: Store, corpus: Corpus, chosen: Chosen) -> Request:
    if command in ("count", "phrases"):
        raise BadInputError(f"`covec {command}` does not apply to documents; use `covec train`")
    usable = {*chosen.among(*_GROUPS), *_SHARED_WITH_WORDS}
    if unusable := [name for name, value in chosen.values.items() if value and name not in usable]:
        raise BadInputError(f"{flag(unusable[0])} does not apply to documents; leave it out")
    parent = open_version(store) if command == "update" else None
    request = _update_request(parent, corpus, chosen) if parent else _train_request(corpus, chosen)
    assert request.documents is not None
    files, indexing = files_of(store, corpus), request.documents
    settings = replace(
        indexing.settings,
        root=indexing.settings.root or common_root(corpus.paths, files),
        has_markdown=indexing.settings.has_markdown or any(map(is_markdown, files)),
    )
    given = [files, request.reading, indexing.layout, indexing.removed_ids]
    settings = replace(settings, input_digest=digest([*given, indexing.removed_patterns]))
    indexing = replace(indexing, settings=settings)
    return replace(request, files=files, counting=Counting(kind="documents"), documents=indexing)


def _train_request(corpus: Corpus, chosen: Chosen) -> Request:
    if not corpus.is_given:
        raise BadInputError("give the documents: files, folders, globs or URLs")
    for checked in (Counting(), Fitting()):  # which declare --max-vocab, --dim and --seed
        chosen.over(checked)
    asked, reading = chosen.over(Tokenizing()), chosen.over(Reading())
    settings = chosen.over(DocumentSettings(reading=reading))
    return Request(
        reading=reading,
        tokenizer=make_tokenizer(asked.tokenizer, asked.keep_case, asked.phrases),
        documents=Indexing(settings, chosen.over(DocumentLayout())),
    )


def _update_request(parent: Version, corpus: Corpus, chosen: Chosen) -> Request:
    listed, patterns = chosen.over(Removing()).remove_ids, locations(chosen.over(Dropping()).drop)
    if not (corpus.is_given or patterns or listed is not None):
        raise BadInputError("give the documents to add, --remove-ids or --drop")
    settings = document_settings(parent)
    held = parent.read("document_ids").tolist() if patterns or listed is not None else []
    for pattern in patterns:
        if not any(fnmatch.fnmatchcase(id, pattern) for id in held):
            raise BadInputError(f"--drop {pattern!r} matches no id; the first is {held[0]!r:.200}")
    removed = [] if listed is None else _removed_ids(listed, set(held))
    layout = chosen.over(Chosen(vars(settings)).over(DocumentLayout()))
    return Request(
        reading=chosen.over(settings.reading),
        tokenizer=parent.description.tokenizer,
        parent=parent.number,
        documents=Indexing(settings, layout, removed, patterns),
    )


def _removed_ids(listed: Location, held: set[str]) -> list[str]:
    ids = read_ids(listed, is_known=held.__contains__, of="ids")
    if unknown := [id for id in ids if id not in held]:
        count, first = len(unknown), unknown[0]
        log.warning("--remove-ids: %d id(s) are not in the store, such as %.200r", count, first)
    return ids


def changes_nothing(store: Store, request: Request) -> bool:
    """Whether an update is given just what its parent was, or only removes what is not there."""
    if request.parent is None or request.kept:
        return False
    assert request.documents is not None
    parent, indexing = open_version(store, request.parent), request.documents
    if not (request.files or indexing.removed_patterns):
        return set(indexing.removed_ids).isdisjoint(parent.read("document_ids").tolist())
    return indexing.settings.input_digest == document_settings(parent).input_digest
