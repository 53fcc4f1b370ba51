"""From the arguments of `train`, `count` and `update` to a request. Nothing is written here."""

import fnmatch
import glob
import itertools
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields, replace
from typing import Any, NamedTuple

from covec.contract.errors import BadInputError
from covec.formats.vocab import read_word_list
from covec.model.tokenizer import Tokenizer
from covec.store.arrays import read_array
from covec.store.counts import Counts, open_counts
from covec.store.files import Store, rebuilt
from covec.store.versions import Version, current_number, open_version
from covec.train.corpus import Reading, Source, find_sources, make_tokenizer
from covec.train.request import STANDARD_INPUT, Promotion, Request
from covec.train.settings import Counting, Fitting, checked_number, flag

Options = dict[str, Any]

log = logging.getLogger(__name__)


def _names(settings: type) -> list[str]:
    return [field.name for field in fields(settings)]


_TOKENIZING = ["tokenizer", "keep_case", "phrases"]
_COUNTING = [*_names(Counting), "vocab"]
_PROMOTING = ["promote", "check", "max_drift"]
OPTIONS = {
    "count": [*_TOKENIZING, *_names(Reading), *_COUNTING],
    "train": [*_TOKENIZING, *_names(Reading), *_COUNTING, *_names(Fitting), *_PROMOTING],
    "update": [*_names(Reading), "drop", "sweeps", "tolerance", *_PROMOTING],
}


class Corpus(NamedTuple):
    paths: list[str]
    stream: Any  # STANDARD_INPUT, rows from Python, or None


def _is_path(item: object) -> bool:
    return isinstance(item, str | os.PathLike)


def _listed(items: Any) -> list[str]:
    return [os.fspath(item) for item in ([items] if _is_path(items) else items or [])]


def _is_prose(item: object) -> bool:
    if not isinstance(item, str) or len(item.split()) < 2:
        return False
    suffix = os.path.splitext(item)[1]
    return not (suffix[1:].isalnum() or item.startswith(("/", ".", "~")) or os.path.exists(item))


def named_corpus(paths: Sequence[str]) -> Corpus:
    return Corpus([path for path in paths if path != "-"], STANDARD_INPUT if "-" in paths else None)


def classify(corpus: Any) -> Corpus:
    """Paths, unless it is rows: an iterator, a collection, token lists, or a list of sentences."""
    if isinstance(corpus, Corpus):
        return corpus
    if corpus is None or _is_path(corpus):
        return named_corpus(_listed(corpus))
    if isinstance(corpus, list | tuple) and not corpus:
        raise BadInputError("the corpus is an empty list; to use the store's counts, give None")
    if not isinstance(corpus, Iterable):
        raise BadInputError(f"a corpus is paths, texts or token lists, not {type(corpus).__name__}")
    if isinstance(corpus, Iterator):  # such as Path.glob's
        first = list(itertools.islice(corpus, 1))
        corpus = itertools.chain(first, corpus)
        if first and isinstance(first[0], os.PathLike):
            corpus = sorted(corpus)
    if not isinstance(corpus, list | tuple) or not all(map(_is_path, corpus)):
        return Corpus([], corpus)
    if 2 * sum(map(_is_prose, corpus[:100])) > len(corpus[:100]):
        return Corpus([], corpus)
    return named_corpus(_listed(corpus))


def _with_options(settings: Any, options: Options) -> Any:
    return replace(settings, **{k: options[k] for k in _names(type(settings)) if k in options})


def _promotion(store: Store, options: Options) -> Promotion:
    checks, drift = [], options.get("max_drift")
    if paths := _listed(options.get("check")):
        from covec.evaluate.check import read_checks

        checks = read_checks(paths)
    drift = None if drift is None else checked_number("max_drift", drift, float, 0, 2)
    return Promotion(bool(options.get("promote", True)), current_number(store), checks, drift)


def _with_counting(request: Request, options: Options) -> Request:
    if "vocab" in options:
        listed = read_word_list(options["vocab"])
        # As with queries, a word also stands for what the tokeniser makes of it.
        written = (
            tokens[0] for word in listed if len(tokens := request.tokenizer.split(word)) == 1
        )
        request = replace(request, vocab=sorted({*listed, *written}))
        options = {"min_count": 1, **options}
    return replace(request, counting=_with_options(request.counting, options))


def _recount(store: Store, counts: Counts) -> Request:
    """A request that would give these counts again, from the kept tokens."""
    if not counts.sources:
        raise BadInputError(
            f"the counts in {store} were imported, so there is no text to count again; "
            "give a corpus to `covec train`"
        )
    vocab = counts.settings["vocab"]
    return Request(
        kept=counts.sources,
        reading=rebuilt(Reading, counts.settings["reading"]),
        tokenizer=Tokenizer.from_json(counts.tokenizer),
        counting=_with_options(Counting(), counts.settings),
        vocab=vocab and read_array(store, vocab).tolist(),
    )


def _files(store: Store, corpus: Corpus) -> list[Source]:
    return find_sources(corpus.paths, outside=store.url) if corpus.paths else []


def count_request(store: Store, corpus: Corpus, options: Options) -> Request:
    if corpus.paths or corpus.stream is not None:
        kind, keep_case = options.get("tokenizer", "words"), options.get("keep_case", False)
        request = Request(
            reading=_with_options(Reading(), options),
            tokenizer=make_tokenizer(kind, keep_case, options.get("phrases")),
        )
        return replace(_with_counting(request, options), files=_files(store, corpus))
    if unusable := [name for name in (*_TOKENIZING, *_names(Reading)) if options.get(name)]:
        raise BadInputError(f"{flag(unusable[0])} applies to a corpus, and none was given")
    counts = open_counts(store)
    if options.keys() & _COUNTING:
        return _with_counting(_recount(store, counts), options)
    return Request(counts=counts.id)


def train_request(store: Store, corpus: Corpus, options: Options) -> Request:
    fitting, promotion = _with_options(Fitting(), options), _promotion(store, options)
    return replace(count_request(store, corpus, options), fitting=fitting, promotion=promotion)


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


def update_request(store: Store, corpus: Corpus, options: Options) -> Request:
    drops = _listed(options.get("drop"))
    if not (corpus.paths or corpus.stream is not None or drops):
        raise BadInputError("give the text to add, or --drop")
    parent = _parent(store)
    request = _recount(store, open_counts(store, parent.description.counts))
    addresses = [source["address"] for source in request.kept]
    dropped = {address for pattern in drops for address in _dropped(addresses, pattern)}
    if dropped:
        log.info("Dropping %d source(s), such as %s", len(dropped), min(dropped))
    kept = [source for source in request.kept if source["address"] not in dropped]
    known = {rebuilt(Source, source) for source in kept}
    files = [f for f in _files(store, corpus) if f not in known and f.address not in dropped]
    replaced = {source.address for source in files}
    fitting = _with_options(Fitting(), parent.description.settings)
    return replace(
        request,
        files=files,
        kept=[source for source in kept if source["address"] not in replaced],
        reading=_with_options(request.reading, options),
        usual_reading=request.reading,
        fitting=_with_options(fitting, options),
        parent=parent.number,
        promotion=_promotion(store, options),
    )


def changes_nothing(store: Store, request: Request) -> bool:
    """Whether an update has exactly its parent's text."""
    if request.parent is None or request.files:
        return False
    counts = open_counts(store, open_version(store, request.parent).description.counts)
    return {each["address"] for each in counts.sources} == {
        each["address"] for each in request.kept
    }


REQUESTS = {"count": count_request, "train": train_request, "update": update_request}
