"""search: the documents that best answer a query, or are most like another."""

import contextlib
import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, fields
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

import click

from covec.cli.connection import connection_options
from covec.cli.flags import flags
from covec.cli.output import json_option, print_json, print_table, printable, progress_bar
from covec.cli.query_options import Search, searching
from covec.cli.targets import TARGET_HELP
from covec.contract.scope import DEFAULT_K
from covec.settings.declaring import Chosen
from covec.settings.reading import Reading

if TYPE_CHECKING:
    from covec.contract.answers import DocumentHits

Answers = list[tuple[str, "DocumentHits"]]  # each with its query's id

_SHOWN_LENGTH = 100  # characters of a hit's text, in a table
_QUERIES_A_BATCH, _HITS_A_BATCH = 256, 2560

log = logging.getLogger(__name__)


@click.command(epilog=TARGET_HELP)
@click.argument("target")
@click.argument("words", nargs=-1, metavar="[QUERY]")
@click.option("--like", metavar="ID", help="Search for documents like this one.")
@click.option(
    "--file",
    "files",
    multiple=True,
    metavar="FILE",
    help="Search for each query here: one a line or row, or TREC's topics. Repeatable.",
)
@click.option("-k", default=DEFAULT_K, show_default=True, help="How many documents to return.")
@click.option(
    "--method",
    type=click.Choice(["hybrid", "vectors", "words"]),
    default="hybrid",
    show_default=True,
    help="Rank by the vectors' cosine, by the exact words (BM25), or by both.",
)
@click.option("--among", multiple=True, metavar="ID", help="Search only these; repeatable.")
@click.option("--among-file", metavar="FILE", help="Search only this file's ids, one a line.")
@click.option(
    "--among-set",
    multiple=True,
    metavar="NAME",
    help="Search only this set of ids (see `covec sets`); repeat it to require several.",
)
@click.option("--exclude", multiple=True, metavar="ID", help="Leave this out; repeatable.")
@click.option("--exclude-set", multiple=True, metavar="NAME", help="Leave out a set; repeatable.")
@click.option("--exact", is_flag=True, help="Bypass the approximate index.")
@click.option("--out", metavar="FILE", help="Write a row for each hit to this .parquet or .csv.")
@flags(Reading)
@json_option
@connection_options
def search(
    target: str,
    words: tuple[str, ...],
    like: str | None,
    files: tuple[str, ...],
    method: str,
    among_file: str | None,
    out: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Search the documents of a model that was trained with --kind documents."""
    chosen = Chosen({field.name: options.pop(field.name) for field in fields(Reading)})
    if bool(words) + (like is not None) + bool(files) != 1:
        raise click.UsageError("give one of QUERY, --like and --file")
    if among_file:
        from covec.events.id_lists import read_ids

        options["among"] = (*options["among"], *read_ids(among_file, of="ids"))
    with searching(target, pinned=bool(files), **options) as (model, asked):
        asked["method"] = method
        if files:
            batches = _answer_files(model, asked, files, out, chosen.over(Reading()))
        else:
            hits = model.search(" ".join(words) if words else None, like=like, **asked)
            if out is None:
                _print_hits(hits, as_json)
                return
            batches = iter([[(like or " ".join(words), hits)]])
        _write_answers(model, batches, out, as_json)


def _plain(hits: "DocumentHits") -> dict[str, Any]:
    return {**vars(hits), "hits": list(map(asdict, hits))}


def _print_hits(hits: "DocumentHits", as_json: bool) -> None:
    if as_json:
        print_json(_plain(hits))
        return
    if hits.unknown:
        log.warning("no document has %s", ", ".join(map(repr, hits.unknown[:10])))
    if hits:
        print_table([(h.id, h.score, _opening(h.text)) for h in hits], ("id", "score", "text"))
    else:
        log.warning("no hits: the query has no word to search by, or the filters leave nothing")


def _opening(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _SHOWN_LENGTH else f"{line[: _SHOWN_LENGTH - 1]}…"


def _answer_files(
    model: Any, asked: Search, names: Iterable[str], out: str | None, reading: Reading
) -> Iterator[Answers]:
    from covec.contract.answers import only
    from covec.evaluate.retrieval_sets import read_queries
    from covec.io.rows import find_inputs

    model.search_batch([], **asked)  # which refuses a bad filter before any work
    files = find_inputs(list(names), out)
    queries = chain.from_iterable(read_queries(file.address, reading) for file in files)
    size = max(1, min(_QUERIES_A_BATCH, _HITS_A_BATCH // asked["k"]))

    def batches() -> Iterator[Answers]:
        while batch := list(islice(queries, size)):
            found = model.search_batch([query.text for query in batch], **asked)
            yield [(query.id, only([hits])) for query, hits in zip(batch, found, strict=True)]

    return batches()


def _write_answers(model: Any, batches: Iterator[Answers], out: str | None, as_json: bool) -> None:
    count = unanswered = 0
    output = _printing(as_json) if out is None else _writing(out, model)
    with output as write, progress_bar(None, "query") as bar:
        for answers in batches:
            write(answers)
            count += len(answers)
            unanswered += sum(not hits for _, hits in answers)
            bar.update(len(answers))
    if unanswered:
        log.warning("%s of %s queries have no hit", f"{unanswered:,}", f"{count:,}")
    if out is not None and as_json:
        print_json({"queries": count, "without_hits": unanswered})
    elif out is not None:
        log.info("Wrote the hits of %s queries", f"{count:,}")


@contextlib.contextmanager
def _writing(out: str, model: Any) -> Iterator[Callable[[Answers], None]]:
    """A query without hits still has a row, with nulls."""
    import pyarrow as pa

    from covec.formats.results import writing_table

    origin = model.lookup([])
    columns = {"query": pa.string(), "rank": pa.int32(), "id": pa.string(), "score": pa.float32()}
    columns |= {"text": pa.string(), "passage": pa.int32(), "start": pa.int64()}
    schema = pa.schema(columns, {"version": str(origin.version), "space": origin.space})

    def write(answers: Answers) -> None:
        rows: list[dict[str, Any]] = []
        for query, hits in answers:
            ranked = [{"rank": rank, **asdict(hit)} for rank, hit in enumerate(hits, 1)]
            rows += ({"query": query, **row} for row in ranked or [{}])
        write_batch(pa.RecordBatch.from_pylist(rows, schema))

    with writing_table(out, schema) as write_batch:
        yield write


@contextlib.contextmanager
def _printing(as_json: bool) -> Iterator[Callable[[Answers], None]]:
    """A line for each query with its id and its hits' ids, or one JSON array that is never held."""
    separator = ""

    def write(answers: Answers) -> None:
        nonlocal separator
        for query, hits in answers:
            if as_json:
                click.echo(separator, nl=False)
                print_json({"query": query, **_plain(hits)})
                separator = ", "
            else:
                click.echo("\t".join(map(printable, [query, *(hit.id for hit in hits)])))

    click.echo("[" * as_json, nl=False)
    yield write
    click.echo("]\n" * as_json, nl=False)


COMMANDS = [search]
