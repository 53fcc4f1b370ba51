"""From the arguments of a command to a request, for text and sequences. Nothing is written here."""

import contextlib
import fnmatch
import glob
import logging
import os
from collections.abc import Callable
from dataclasses import replace

from covec.contract.errors import BadInputError, DamagedStoreError
from covec.evaluate.testsets import TestSet
from covec.io.listing import FoundFile, find_files
from covec.io.lists import read_list
from covec.settings.declaring import Chosen, flag, locations
from covec.settings.events import Events, Recommending
from covec.settings.jobs import Dropping, Promoting
from covec.settings.reading import Reading, TableOptions
from covec.settings.training import (
    Counting,
    Fitting,
    PhraseFinding,
    Tokenizing,
    WordList,
)
from covec.store.arrays import read_array
from covec.store.counts import Counts, open_counts
from covec.store.files import Store
from covec.store.versions import Version, current_number, find_version, open_version
from covec.train.ingest.given import Corpus
from covec.train.ingest.tokenizer_choice import make_tokenizer, suited_to_files
from covec.train.request import Promotion, Request

log = logging.getLogger(__name__)


def with_promotion(
    command: str,
    store: Store,
    chosen: Chosen,
    request: Request,
    read_checks: Callable[[list[str]], list[TestSet]],
) -> Request:
    """With what decides whether the job's version becomes current, if it publishes one."""
    if command not in ("train", "update"):
        return request
    if request.counting.kind != "sequences" and (names := chosen.among(Recommending)):
        raise BadInputError(f"{flag(names[0])} applies to an event log or to --kind sequences")
    asked = chosen.over(Promoting())
    checks = read_checks(locations(asked.check))
    promotion = Promotion(asked.promote, current_number(store), checks, asked.max_drift)
    return replace(request, promotion=promotion)


def _with_counting(request: Request, chosen: Chosen, defaults: Chosen) -> Request:
    is_other_kind = chosen.over(request.counting).kind != request.counting.kind
    usual = defaults.over(Counting()) if is_other_kind else request.counting
    if (vocab := chosen.over(WordList()).vocab) is not None:
        request = replace(request, vocab=read_list(vocab))
        usual = replace(usual, min_count=1)
    return replace(request, counting=chosen.over(usual))


def _events(corpus: Corpus, chosen: Chosen, usual: Events | None) -> Events | None:
    """The settings of an event log, or None for text."""
    events = chosen.over(usual or Events())
    if not events.is_log:
        if hasattr(corpus.stream, "iloc") and corpus.stream.ndim == 2:
            raise BadInputError(
                "a data frame is read as an event log; add group_by, or give its column of text"
            )
        return None
    for name in (*chosen.among(Tokenizing), "text_column"):
        if chosen.values.get(name):
            raise BadInputError(
                f"{flag(name)} does not apply to an event log, whose --item-column is taken as "
                "written; leave it out"
            )
    return events


def _as_before(corpus: Corpus, chosen: Chosen, request: Request) -> Request:
    """A request for more of the same kind of corpus, or for another count of it."""
    if not request.events and (names := chosen.among(Events)):
        raise BadInputError(
            f"{flag(names[0])} applies to an event log, and the store's counts are not of one; "
            "give the whole log to `covec train`"
        )
    events = _events(corpus, chosen, request.events)
    has_other_columns = events and request.events and events.columns != request.events.columns
    if has_other_columns and not corpus.is_given:
        raise BadInputError("only the log's chosen columns are kept; for others, give it again")
    return replace(request, events=events)


def _recount(store: Store, counts: Counts) -> Request:
    """A request that would give these counts again, from the kept tokens."""
    if (method := counts.method) is None:
        raise BadInputError(
            f"the counts in {store} were imported, so there is no text to count again; "
            "give a corpus to `covec train`"
        )
    return Request(
        kept=counts.sources,
        reading=method.reading,
        events=method.events,
        tokenizer=counts.tokenizer,
        counting=method.counting,
        vocab=read_array(store, method.vocab).tolist() if method.vocab else None,
    )


def files_of(store: Store, corpus: Corpus) -> list[FoundFile]:
    return find_files(corpus.paths, outside=store.url) if corpus.paths else []


def _with_phrase_search(request: Request, chosen: Chosen) -> Request:
    if not chosen.over(PhraseFinding()).find_phrases:
        return request
    if request.events:
        raise BadInputError("--find-phrases applies to text, not to an event log; leave it out")
    if request.kept and request.tokenizer.phrases:
        raise BadInputError(
            "the store's tokens have phrases joined already; to find others, give the corpus again"
        )
    return replace(request, phrase_search="join")


def _corpus_request(store: Store, corpus: Corpus, chosen: Chosen, defaults: Chosen) -> Request:
    if events := _events(corpus, chosen, None):
        chosen = Chosen({"kind": "sequences", **chosen.values, "tokenizer": "whitespace"})
    asked = chosen.over(defaults.over(Tokenizing()))
    request = Request(
        reading=chosen.over(Reading()),
        events=events,
        tokenizer=make_tokenizer(asked.tokenizer, asked.keep_case, asked.phrases),
    )
    request = _with_counting(_with_phrase_search(request, chosen), chosen, defaults)
    files = files_of(store, corpus)
    tokenizer = suited_to_files(request.tokenizer, files, request.reading)
    return replace(request, files=files, tokenizer=tokenizer)


def _count_request(store: Store, corpus: Corpus, chosen: Chosen, defaults: Chosen) -> Request:
    if corpus.is_given:
        return _corpus_request(store, corpus, chosen, defaults)
    for_checks = chosen.among(TableOptions) if chosen.values.get("check") else []
    of_corpus = (name for name in chosen.among(Tokenizing, Reading) if name not in for_checks)
    if unusable := [name for name in of_corpus if chosen.values[name]]:
        raise BadInputError(f"{flag(unusable[0])} applies to a corpus, and none was given")
    counts = open_counts(store)
    changed = set(chosen.among(Counting, WordList, Events))
    if counts.method is None and chosen.values.get("quality") == "standard":
        changed.remove("quality")  # imported counts are so already
    if changed or chosen.over(PhraseFinding()).find_phrases:
        request = _as_before(corpus, chosen, _recount(store, counts))
        return _with_counting(_with_phrase_search(request, chosen), chosen, defaults)
    counting = counts.method.counting if counts.method else Counting()
    return Request(counts=counts.id, counting=counting)


def _dropped(addresses: list[str], pattern: str) -> list[str]:
    """Those that the pattern matches as a path or a folder, or failing that as a path's end."""
    whole = pattern if "://" in pattern else os.path.abspath(os.path.expanduser(pattern))
    for readings in (
        (pattern, glob.escape(whole), whole, f"{whole.rstrip('/')}/*"),
        (f"*/{pattern}",),
    ):
        matches = [a for a in addresses if any(fnmatch.fnmatchcase(a, each) for each in readings)]
        if pattern and matches:
            return matches
    raise BadInputError(f"--drop {pattern!r} matches no source; `covec sources` lists them")


def _parent(store: Store) -> Version:
    parent = open_version(store)
    if parent.description.origin not in ("train", "update"):
        raise BadInputError(
            f"version {parent.number} came from `covec {parent.description.origin}`, and an update "
            "starts from a trained version; promote one, or use `covec train`"
        )
    return parent


def _usual_fitting(version: Version) -> Fitting:
    """What the user chose when they trained the version, or the one that it descends from."""
    used, description = version.fitting, version.description
    assert used is not None  # it was trained
    if description.chosen:
        return description.chosen
    # Without that record, the first version's settings show it, but for a derived ridge.
    if description.parent is None:
        total = version.read("row_sums").sum()
        is_derived = used.ridge == replace(used, ridge=None).resolved(1, total).ridge
        return replace(used, ridge=None) if is_derived else used
    with contextlib.suppress(DamagedStoreError):
        if parent := find_version(version.store, description.parent):
            return _usual_fitting(parent)
    return used


def _warn_of_rewritten_files(corpus: Corpus, kept: list[str], found: list[FoundFile]) -> None:
    """Spark and table formats write a folder's rows again under new names."""
    paths = (p if "://" in p else os.path.abspath(os.path.expanduser(p)) for p in corpus.paths)
    folders, present = tuple(f"{path.rstrip('/')}/" for path in paths), {f.address for f in found}
    gone = [address for address in kept if address.startswith(folders) and address not in present]
    if gone and not present.issubset(kept):
        log.warning(
            "%d file(s) that were added earlier, such as %s, have left the folder and still count; "
            "if the new files hold their rows again, as after a compaction, use `covec train`",
            *(len(gone), min(gone)),
        )


def _update_request(store: Store, corpus: Corpus, chosen: Chosen) -> Request:
    drops = locations(chosen.over(Dropping()).drop)
    if not (corpus.is_given or drops or chosen.among(Recommending)):
        raise BadInputError("give the text to add, or --drop")
    parent = _parent(store)
    request = _recount(store, open_counts(store, parent.description.counts))
    request = _as_before(corpus, chosen, request)
    addresses = [source.address for source in request.kept]
    dropped = {address for pattern in drops for address in _dropped(addresses, pattern)}
    if dropped:
        log.info("Dropping %d source(s), such as %s", len(dropped), min(dropped))
    kept = [source for source in request.kept if source.address not in dropped]
    known = {FoundFile(source.address, source.size, source.stamp) for source in kept}
    found = files_of(store, corpus)
    _warn_of_rewritten_files(corpus, [source.address for source in kept], found)
    files = [f for f in found if f not in known and f.address not in dropped]
    replaced = {source.address for source in files}
    fitting = _usual_fitting(parent)
    return replace(
        request,
        files=files,
        kept=[source for source in kept if source.address not in replaced],
        reading=chosen.over(request.reading),
        usual_reading=request.reading,
        fitting=chosen.over(fitting),
        usual_fitting=fitting,
        parent=parent.number,
    )


def request_of(
    command: str, store: Store, corpus: Corpus, chosen: Chosen, defaults: Chosen
) -> Request:
    """`defaults` are those of the kind of corpus, where they differ from the declared ones."""
    if command == "update":
        return _update_request(store, corpus, chosen)
    if command == "phrases":
        chosen = Chosen({**chosen.values, "find_phrases": True})
        return replace(_count_request(store, corpus, chosen, defaults), phrase_search="list")
    if command == "count":
        return _count_request(store, corpus, chosen, defaults)
    fitting, request = chosen.over(Fitting()), _count_request(store, corpus, chosen, defaults)
    return replace(request, fitting=fitting, chooses_blend=True)
