"""What the query commands share: their options, and how they print answers."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from covec.cli.flags import together
from covec.cli.output import print_json, print_records, printable
from covec.cli.targets import answering
from covec.contract.scope import DEFAULT_K, Scope
from covec.v1 import limits

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from covec.contract.answers import Hits

log = logging.getLogger(__name__)

spelling_option = click.option(
    "--spelling", is_flag=True, help="Give unknown words a vector from their spelling."
)
scope_options = together(
    click.option("-k", default=DEFAULT_K, show_default=True, help="How many hits to return."),
    click.option("--among", multiple=True, metavar="WORD", help="Search only these; repeatable."),
    click.option("--among-file", metavar="FILE", help="Search only this file's words, one a line."),
    click.option(
        "--among-set",
        multiple=True,
        metavar="NAME",
        help="Search only this set (see `covec sets`); repeat it to require several.",
    ),
    click.option("--exclude", multiple=True, metavar="WORD", help="Leave this out; repeatable."),
    click.option(
        "--exclude-set", multiple=True, metavar="NAME", help="Leave out this set; repeatable."
    ),
    click.option("--min-count", default=0, metavar="N", help="Leave out rarer words."),
    click.option("--exact", is_flag=True, help="Bypass the approximate index."),
)
search_options = together(scope_options, spelling_option)


Search = dict[str, Any]  # a search's keyword arguments


@contextmanager
def searching(
    target: str, *, among_file: str | None = None, spelling: bool = False, **options: Any
) -> Iterator[tuple[Any, Search]]:
    """A target's model, and the values of `search_options` as keywords. Other options are the
    connection's."""
    search = {name: options.pop(name) for name in Scope._fields if name in options}
    among: Sequence[str] = search.get("among", ())
    lines = []
    if among_file:
        from covec.io.lists import read_list, resolve

        lines = read_list(among_file)
    if spelling:
        search["spelling"] = spelling
    with answering(target, **options) as model:

        def find(words: list[str]) -> dict[str, str]:
            short = [word for word in words if len(word) <= limits.WORD_CHARACTERS]
            keys = zip(short, model.lookup(short).keys, strict=True)
            return {word: key for word, key in keys if key is not None}

        if lines:  # with no key at all, the search is still among these alone
            among = [*among, *(resolve(lines, find, "--among-file") or lines[:1])]
        search["among"] = list(among) or None
        yield model, search


def print_vector(vector: "NDArray[Any]", label: str | None = None) -> None:
    # str() of a float32 is the shortest text that reads back as the same value.
    click.echo(" ".join([*([] if label is None else [printable(label)]), *map(str, vector)]))


def note_spelled(word: str) -> None:
    log.info("%r is not in the vocabulary; its vector comes from its spelling", word)


def plain_hits(hits: "Hits") -> dict[str, Any]:
    has_titles, has_reasons = any(h.title for h in hits), any(h.because for h in hits)
    records = [
        {"word": hit.word, "score": hit.score, "count": hit.count}
        | ({} if hit.defect is None else {"defect": hit.defect})
        | ({"title": hit.title} if has_titles else {})
        | ({"because": list(hit.because)} if has_reasons else {})
        for hit in hits
    ]
    return {**vars(hits), "hits": records}


def print_hits(hits: "Hits", as_json: bool) -> None:
    if as_json:
        print_json(plain_hits(hits))
        return
    for word in hits.spelled:
        note_spelled(word)
    if not hits:
        log.info("no hits: no known word passes the filters, or the query's vectors sum to zero")
    print_records(plain_hits(hits)["hits"], as_json=False)


def as_plain(answer: object) -> dict[str, Any]:
    fields = vars(answer).items()
    return {name: value.tolist() if hasattr(value, "tolist") else value for name, value in fields}
