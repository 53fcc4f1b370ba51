"""Whether what a Python caller gives as a corpus names files, or is the text itself.

A list of strings is texts if most of them have several words, unless every one is an existing
path, a glob that matches or a URL. Any other list of strings is paths.
"""

import glob
import itertools
import logging
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from covec.contract.errors import BadInputError
from covec.io.addresses import STANDARD_STREAM, shown
from covec.settings.declaring import Locations, locations
from covec.text.segmentation import has_unspaced

STANDARD_INPUT = object()

_SAMPLE = 100  # of a list's items, which stand for the rest
_FEW = 10
_LONGEST_PATH = 4096
# One address. A web link that words follow, as in a post, is none.
_URL = re.compile(r"(?!.*\s\S*://)(?!https?://\S*\s[^/]*(?<!\.\w\w)(?<!\.\w\w\w)\Z)[a-z0-9+]+://")
_PATH_SIGN = re.compile(r"[/\\*]|\.[a-zA-Z0-9]+\Z")
_FILE_IN_FOLDER = re.compile(r"[^\s/\\][/\\][^/\\]*\.[a-zA-Z][a-zA-Z0-9]{1,6}\Z")
_SAY_WHICH = "say which is meant with covec.train.Files([...]) or covec.train.Texts([...])"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Files:
    """Paths, folders, globs or URLs, whatever they look like."""

    names: Locations


@dataclass(frozen=True)
class Texts:
    """Texts or token lists, whatever they look like."""

    rows: Iterable[object]


class Corpus(NamedTuple):
    paths: list[str]
    stream: Any  # STANDARD_INPUT, rows from Python, or None

    @property
    def is_given(self) -> bool:
        return bool(self.paths) or self.stream is not None


def classify(corpus: Any) -> Corpus:
    if isinstance(corpus, Texts):
        return Corpus([], [corpus.rows] if isinstance(corpus.rows, str) else corpus.rows)
    if isinstance(corpus, Files) or corpus is None or _is_name(corpus):
        return _of_paths(locations(corpus.names if isinstance(corpus, Files) else corpus))
    if isinstance(corpus, list | tuple) and not corpus:
        raise BadInputError("the corpus is an empty list; to use the store's counts, give None")
    is_column = getattr(corpus, "ndim", None) == 1
    is_frame = hasattr(corpus, "iloc") or hasattr(corpus, "__arrow_c_stream__")
    is_mapping = isinstance(corpus, Mapping)  # of ids to documents; text takes its keys
    if hasattr(corpus, "__dask_graph__") or is_mapping or (is_frame and not is_column):
        return Corpus([], corpus)
    if not isinstance(corpus, Iterable):
        raise BadInputError(f"a corpus is paths, texts or token lists, not {type(corpus).__name__}")
    if isinstance(corpus, list | tuple) and all(map(_is_name, corpus)):
        return _of_list(corpus)
    return _of_iterable(corpus, is_column)


def _is_name(item: object) -> bool:
    return isinstance(item, str | os.PathLike)


def _names_files(item: object) -> bool:
    if not isinstance(item, str):
        return isinstance(item, os.PathLike)
    if len(item) > _LONGEST_PATH or "\0" in item or not any(map(str.isalnum, item)):
        return False
    path = os.path.expanduser(item)
    is_deep = "**/" in path  # only then is a whole tree searched
    matches = glob.iglob(path, recursive=is_deep)
    return bool(_URL.match(item.lower()) or os.path.exists(path) or next(matches, None))


def _of_paths(paths: Sequence[str]) -> Corpus:
    stream = STANDARD_INPUT if STANDARD_STREAM in paths else None
    return Corpus([path for path in paths if path != STANDARD_STREAM], stream)


def _has_words(item: str) -> bool:
    """It has a space, or is in a script that needs none, and is not written like a path."""
    if len(item.split()) > 1:
        return "://" in item or not _FILE_IN_FOLDER.search(item)
    return has_unspaced(item) and not _PATH_SIGN.search(item)


def _of_list(items: Sequence[Any]) -> Corpus:
    sample = items[:_SAMPLE]
    named = [item for item in sample if item == STANDARD_STREAM or _names_files(item)]
    spaced = [item for item in sample if isinstance(item, str) and _has_words(item)]
    if len(named) == len(sample) or 2 * len(spaced) <= len(sample):
        return _of_paths(locations(items))
    # Among texts, a word is a word though a folder has its name, and a few may be bare links.
    named = [item for item in named if re.search(r"\w\W|\W\w", os.fspath(item))]
    if _FEW * len(named) >= len(sample):
        other = next(item for item in sample if item not in named)
        raise BadInputError(
            f"in the corpus, {_quoted(named[0])} names files, but {_quoted(other)} does not; "
            f"check them, or {_SAY_WHICH}"
        )
    if len(items) <= _FEW:  # so few may be paths that were mistyped
        log.warning("%s names no file, so it is read as text; %s", _quoted(spaced[0]), _SAY_WHICH)
    return Corpus([], items)


def _of_iterable(corpus: Iterable[Any], can_repeat: bool) -> Corpus:
    """Rows, unless they are `Path`s. Of texts, only the first is taken to find that out."""
    first, rows = [], iter(corpus)
    for row in itertools.islice(rows, _FEW):
        first.append(row)
        if not _names_files(row):
            break
    else:
        if first and isinstance(first[0], os.PathLike):  # such as Path.glob's
            return _of_paths(sorted(locations(itertools.chain(first, rows))))
        if first:
            raise BadInputError(
                f"in the corpus, {_quoted(first[0])} names files, but came where texts are "
                f"expected; {_SAY_WHICH}"
            )
    return Corpus([], corpus if can_repeat else itertools.chain(first, rows))


def _quoted(item: Any) -> str:
    return repr(shown(os.fspath(item))[:80])
