"""Whether what a Python caller gives as a corpus names files, or is the text itself."""

import difflib
import glob
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from covec.contract.errors import BadInputError
from covec.io.addresses import STANDARD_STREAM, shown
from covec.settings.declaring import locations
from covec.train.ingest.corpus import Files, Texts
from covec.train.job.request import STANDARD_INPUT

_SAMPLE = 100
_FEW = 10  # so few sentences would hardly make a corpus
_NAME_WORDS = 3  # a folder's name seldom has more
_URL = re.compile(r"[a-z][a-z0-9+]*://[^\s/]*(/|\Z)", re.IGNORECASE)
_WEB_LINK_AND_WORDS = re.compile(r"https?://\S*\s[^/]*(?<!\.\w\w)(?<!\.\w\w\w)\Z")
_GLOB = re.compile(r"\S[/\\](\*+[/\\]|\S*\*\S*(?<![.!])\Z|[^/\\]*\*\Z)")
_ROOT = re.compile(r"(\.{0,2}|~|[a-z]:)[/\\]\S", re.IGNORECASE)
_SEPARATOR = re.compile(r"[/\\]")
# Two addresses, as in a history of pages, or a sentence's punctuation.
_NOT_ONE_NAME = re.compile(r"\s[/\\]|\s\S*://|[:;!?]\s|[\n\0]")


class Corpus(NamedTuple):
    paths: list[str]
    stream: Any  # STANDARD_INPUT, rows from Python, or None


def classify(corpus: Any) -> Corpus:
    """A list of strings is sentences if most are prose, or else paths. Other iterables are rows."""
    if isinstance(corpus, Texts):
        return Corpus([], [corpus.rows] if isinstance(corpus.rows, str) else corpus.rows)
    if isinstance(corpus, Files) or corpus is None or _is_name(corpus):
        return _named(locations(corpus.names if isinstance(corpus, Files) else corpus))
    if isinstance(corpus, list | tuple) and not corpus:
        raise BadInputError("the corpus is an empty list; to use the store's counts, give None")
    is_column = getattr(corpus, "ndim", None) == 1
    is_frame = hasattr(corpus, "iloc") or hasattr(corpus, "__arrow_c_stream__")
    if hasattr(corpus, "__dask_graph__") or (is_frame and not is_column):
        return Corpus([], corpus)
    if not isinstance(corpus, Iterable):
        raise BadInputError(f"a corpus is paths, texts or token lists, not {type(corpus).__name__}")
    if isinstance(corpus, list | tuple) and all(map(_is_name, corpus)):
        return _of_strings(corpus)
    first, rows = _peek(iter(corpus))
    if first and isinstance(first[0], os.PathLike):  # such as Path.glob's
        return _named(sorted(locations(rows)))
    if first:
        raise _ambiguous(first[0], "names files, but came where texts are expected")
    return Corpus([], corpus if is_column else rows)


def _is_name(item: object) -> bool:
    return isinstance(item, str | os.PathLike)


def _named(paths: Sequence[str]) -> Corpus:
    stream = STANDARD_INPUT if STANDARD_STREAM in paths else None
    return Corpus([path for path in paths if path != STANDARD_STREAM], stream)


def _peek(rows: Iterator[Any]) -> tuple[list[Any], Iterator[Any]]:
    """The first rows if they all name files, and all rows. Of texts, only one is taken."""
    first = []
    for row in itertools.islice(rows, _FEW):
        first.append(row)
        if not (_is_name(row) and (_is_surely_location(row) or _is_rooted(row))):
            return [], itertools.chain(first, rows)
    return first, itertools.chain(first, rows)


def _of_strings(items: Sequence[Any]) -> Corpus:
    sample = items[:_SAMPLE]
    sure = list(filter(_is_surely_location, sample))
    prose = [item for item in sample if item not in sure and _is_prose(item)]
    if 2 * len(prose) <= len(sample):
        return _named(locations(items))
    # Among sentences, a word is a word though a folder has its name, and a few may be bare links.
    sure = [item for item in sure if not (isinstance(item, str) and item.isalnum())]
    if _FEW * len(sure) >= len(sample):
        raise _ambiguous(sure[0], "names files, but other items read as sentences")
    if len(set(sample)) == len(sample):  # nobody names a path twice
        is_few = len(items) <= _FEW
        doubted = [item for item in prose if is_few and _is_mistyped(item)]
        if doubted or all(_may_be_path(item) or (is_few and _is_title(item)) for item in prose):
            raise _ambiguous(
                (doubted or prose)[0], "does not exist, and may be a path or a sentence"
            )
    return Corpus([], items)


def _is_surely_location(item: Any) -> bool:
    if not isinstance(item, str):
        return True
    if len(item) > 4096 or not any(map(str.isalnum, item)):
        return False
    if os.path.exists(item):
        return True
    if _NOT_ONE_NAME.search(item):
        return False
    if _URL.match(item):
        return not _WEB_LINK_AND_WORDS.match(item)
    is_pattern = glob.has_magic(item) and "**" not in item
    return bool(_GLOB.search(item) or (is_pattern and glob.glob(item)))


def _may_be_path(item: str) -> bool:
    names = _SEPARATOR.split(item)
    if len(names) == 1 or _NOT_ONE_NAME.search(item) or item[-1] in ".!?":
        return False
    is_folder = not names[-1] and item[-2:-1].isalnum()
    return is_folder or all(len(name.split()) <= _NAME_WORDS or _is_title(name) for name in names)


def _is_rooted(item: Any) -> bool:
    return bool(_ROOT.match(item)) and _may_be_path(item)


def _is_prose(item: str) -> bool:
    has_suffix = os.path.splitext(item)[1][1:].isalnum()
    return len(item.split()) > 1 and not (has_suffix or item.startswith(("/", ".", "~")))


def _is_title(item: str) -> bool:
    """Whether it reads as a folder's name, such as My Texts, or as a pattern of such."""
    words = item.split()
    is_capitalised = not any(word[0].islower() for word in words) and item[0].isupper()
    return len(words) <= 4 and (item.endswith("*") or (is_capitalised and item[-1].isalnum()))


def _is_mistyped(item: str) -> bool:
    names = [name.lower() for name in os.listdir()]
    return bool(difflib.get_close_matches(_SEPARATOR.split(item.lower())[0], names, 1, 0.85))


def _ambiguous(item: Any, reason: str) -> BadInputError:
    return BadInputError(
        f"in the corpus, {shown(os.fspath(item))[:80]!r} {reason}; check it, or say which is "
        "meant with covec.train.Files([...]) or covec.train.Texts([...])"
    )
