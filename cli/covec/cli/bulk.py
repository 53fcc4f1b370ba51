"""`neighbors --all` and `predict --file`: a search for each of many queries, a batch at a time."""

import contextlib
import itertools
import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import click

from covec.cli.output import print_json, printable, progress_bar
from covec.cli.query_options import Search, plain_hits
from covec.contract.errors import CovecError
from covec.settings.declaring import Chosen
from covec.settings.reading import Reading

if TYPE_CHECKING:
    from covec.contract.answers import Prediction

T = TypeVar("T")

_HITS_A_BATCH = 1 << 16
_INDEX_REPAYS = 10**10  # scores; for fewer, exact search ends before an index is built

log = logging.getLogger(__name__)


def _batches(weighed: Iterable[tuple[T, int]]) -> Iterator[list[T]]:
    batch: list[T] = []
    total = 0
    for query, weight in weighed:
        batch.append(query)
        if (total := total + weight) >= _HITS_A_BATCH:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def _answered(answers: Sequence[T | CovecError]) -> list[T]:
    for answer in answers:
        if isinstance(answer, CovecError):
            raise answer
    return answers  # type: ignore[return-value]


def _origin(model: Any) -> dict[str, str]:
    found = model.lookup([])
    return {"version": str(found.version), "space": found.space}


def _details(model: Any) -> list[str]:
    """The fields of a `Hit` that are worth a column for this model."""
    return ["title"] if model.info()["settings"].get("scoring", {}).get("catalog") else []


def _queries_worth_an_index(target: str, model: Any, search: Search) -> float:
    from covec.store.sets import read_set
    from covec.store.versions import parse_target

    if target.startswith("grpc://") or search["exact"]:  # a server has its indexes already
        return math.inf
    scanned = len(search["among"] or model)
    for name in search["among_set"]:
        scanned = min(scanned, len(read_set(parse_target(target)[0], name).items))
    is_narrow = 10 * scanned < len(model)  # so few are scanned even where there is an index
    return math.inf if is_narrow else _INDEX_REPAYS / scanned


def write_neighbors(target: str, model: Any, search: Search, out: str, as_json: bool) -> None:
    """Every word's neighbours, from a `Model` or a `Client`."""
    import pyarrow as pa

    from covec.formats.rankings import writing_rankings

    model.neighbors_batch([], **search)  # which refuses a bad filter before any work
    with writing_rankings(
        out, {"word": pa.string()}, "neighbor", _origin(model), _details(model)
    ) as write:
        if hasattr(model, "words"):
            words = model.words
        else:
            words = [word for rows in model.vocabulary(words_only=True) for word in rows.words]
        if len(words) > _queries_worth_an_index(target, model, search):
            model.warm()
        with progress_bar(len(words), "word") as bar:
            for batch in _batches((word, search["k"]) for word in words):
                write(_answered(model.neighbors_batch(batch, **search)), {"word": batch})
                bar.update(len(batch))
    if as_json:
        print_json({"words": len(words)})
    else:
        log.info("Wrote the neighbours of %s words", f"{len(words):,}")


class Asked(NamedTuple):
    histories: Iterable[tuple[str, list[Any]]]  # each with its group; an item may have its weight
    has_groups: bool = False


class _Answers(NamedTuple):
    numbers: range  # of the histories, from 1
    groups: list[str]
    predictions: list["Prediction"]


def read_asked(
    target: str, names: Sequence[str], out: str | None, chosen: Chosen, *, whole_groups: bool
) -> Asked:
    """A history for each line or row of files, or for each group of a log.

    That is the group's latest session, or with `whole_groups` all its events.
    """
    from covec.events.histories import events_of, read_histories
    from covec.io.rows import find_inputs
    from covec.store.versions import open_target

    files = find_inputs(names, out)
    counts = None if target.startswith("grpc://") else open_target(target).find_counts()
    events = events_of(files, chosen, counts.method.events if counts and counts.method else None)
    events = replace(events, session_gap=None) if whole_groups else events
    sessions = read_histories(files, chosen.over(Reading()), events)
    if events.is_log:
        by_group = itertools.groupby(sessions, key=lambda session: session.group)
        sessions = (list(own)[-1] for _, own in by_group)
    histories = (
        (
            each.group,
            list(zip(each.items, each.weights, strict=True)) if each.weights else each.items,
        )
        for each in sessions
    )
    return Asked(histories, has_groups=events.is_log)


def write_predictions(
    target: str, model: Any, search: Search, asked: Asked, out: str | None, as_json: bool
) -> None:
    """An answer for each history, in order."""
    model.predict_batch([], **search)  # which refuses a bad filter before any work
    count = popular = unknown = 0
    worth_an_index = _queries_worth_an_index(target, model, search)
    output = _printing(asked, as_json) if out is None else _writing(asked, out, model, search)
    with output as write, progress_bar(None, "history") as bar:
        for batch in _batches((each, search["k"] + len(each[1])) for each in asked.histories):
            if count <= worth_an_index < count + len(batch):
                model.warm()
            groups, histories = map(list, zip(*batch, strict=True))
            found: list[Prediction] = _answered(model.predict_batch(histories, **search))
            write(_Answers(range(count + 1, count + 1 + len(batch)), groups, found))
            count += len(batch)
            popular += sum(each.popular for each in found)
            unknown += sum(len(each.unknown) for each in found)
            bar.update(len(batch))
    if unknown:
        log.warning("skipped %s unknown items", f"{unknown:,}")
    if popular:
        some = f"{popular:,} of {count:,}"
        log.warning("%s histories have no known item, and got the most popular ones", some)
    if out is not None and as_json:
        print_json({"histories": count, "popular": popular, "unknown": unknown})
    elif out is not None:
        log.info("Wrote the predictions for %s histories", f"{count:,}")


@contextlib.contextmanager
def _writing(
    asked: Asked, out: str, model: Any, search: Search
) -> Iterator[Callable[[_Answers], None]]:
    import pyarrow as pa

    from covec.formats.rankings import writing_rankings

    columns = {"history": pa.int64(), "group": pa.string(), "popular": pa.bool_()}
    if not asked.has_groups:
        del columns["group"]

    def write(answers: _Answers) -> None:
        popular = [each.popular for each in answers.predictions]
        described = {"history": answers.numbers, "group": answers.groups, "popular": popular}
        write_rows(answers.predictions, described)

    details = _details(model) + ["because"] * search["explain"]
    with writing_rankings(out, columns, "item", _origin(model), details) as write_rows:
        yield write


@contextlib.contextmanager
def _printing(asked: Asked, as_json: bool) -> Iterator[Callable[[_Answers], None]]:
    """A line of tab-separated items for each history, or one JSON array that is never held."""

    def write(answers: _Answers) -> None:
        for number, group, hits in zip(*answers, strict=True):
            named = {"group": group} if asked.has_groups else {}
            if as_json:
                click.echo(", " * (number > 1), nl=False)
                print_json(named | plain_hits(hits))
            else:
                cells = *named.values(), *(hit.word for hit in hits)
                click.echo("\t".join(map(printable, cells)))

    click.echo("[" * as_json, nl=False)
    yield write
    click.echo("]\n" * as_json, nl=False)
