"""Commands that judge versions: evaluate, explain and report."""

import logging
import os
import re
from typing import TYPE_CHECKING, Any

import click

from covec.cli.flags import flags
from covec.cli.output import json_option, print_json, print_table, require_html
from covec.cli.predict import keep_seen_option
from covec.contract.errors import BadInputError
from covec.settings.declaring import Chosen
from covec.settings.documents import Judging
from covec.settings.events import SequenceFiles
from covec.settings.reading import Layout

if TYPE_CHECKING:
    from covec.contract.answers import Method
    from covec.evaluate.explain import Context, Explanation
    from covec.evaluate.scores import Evaluation

log = logging.getLogger(__name__)

_relation_option = click.option(
    "--relation",
    "relations",
    multiple=True,
    metavar="FILE",
    help="A relation: a head and its tail on each line. Repeatable.",
)
_groups_option = click.option(
    "--groups",
    multiple=True,
    metavar="FILE",
    help="Labelled groups: a word and its label on each line. Repeatable.",
)


def _is_target(argument: str) -> bool:
    if os.path.exists(argument):
        return os.path.isdir(os.path.join(argument, "versions"))
    if re.search(r"\.(txt|[ct]sv|jsonl?|parquet|gz|bz2|xz|zst)$|::", argument):
        return False
    return bool(re.search(r"@[0-9]+$|^(?!https?:)\w+://", argument))


def _print_evaluations(evaluations: list["Evaluation"], titles: list[str]) -> None:
    from covec.evaluate import layout

    rows: list[list[Any]] = []
    for line in layout.lines(evaluations):
        cells = ((layout.with_error(score), layout.coverage(score)) for score in line.scores)
        rows.append(["  " * line.is_part + line.label, *(cell for two in cells for cell in two)])
    summary = [
        [key, *(cell for evaluation in evaluations for cell in (evaluation.get(key), ""))]
        for key in layout.SUMMARY
        if any(evaluation.get(key) is not None for evaluation in evaluations)
    ]
    header = ["", *(cell for title in titles for cell in (title, "covered"))]
    print_table([*rows, [""] * len(header), *summary] if summary else rows, header)


@click.command()
@click.argument("target", metavar="STORE[@VERSION]...")
@click.argument("more", nargs=-1, metavar="[FILE]...")
@_relation_option
@_groups_option
@click.option(
    "--sequences",
    multiple=True,
    metavar="FILE",
    help="Sequences or an event log: each last item is predicted from the rest. Repeatable.",
)
@keep_seen_option
@flags(Judging, SequenceFiles)
@click.option(
    "--method",
    "methods",
    type=click.Choice(["3cosadd", "3cosmul", "gauge-free"]),
    multiple=True,
    default=["3cosadd"],
    help="How analogies are solved. Repeatable.  [default: 3cosadd]",
)
@click.option("--vectors", type=click.Choice(["word", "sum"]), help="Score W, or W + C.")
@click.option("--spelling", is_flag=True, help="Give unknown words vectors from their spelling.")
@json_option
def evaluate(
    target: str,
    more: tuple[str, ...],
    relations: tuple[str, ...],
    groups: tuple[str, ...],
    sequences: tuple[str, ...],
    keep_seen: bool,
    methods: tuple["Method", ...],
    vectors: Any,
    spelling: bool,
    as_json: bool,
    **reading: object,
) -> None:
    """Score versions on test sets, side by side.

    Each FILE holds analogies (four words a line) or rated pairs (two words or two sentences,
    and a number). For a model of documents, give --queries and --judgments, or as FILE a folder
    in BEIR's layout.
    """
    from covec.evaluate.scores import read_tests_for, score_tests
    from covec.evaluate.sequences import read_sequence_sets
    from covec.model import Model
    from covec.store.versions import open_target

    versions = [open_target(name) for name in (target, *filter(_is_target, more))]
    files = [name for name in more if not _is_target(name)]
    layout, judging = Chosen(reading).over(Layout()), Chosen(reading).over(Judging())
    tests = read_tests_for(versions[0], files, relations, groups, layout, judging)
    tests += read_sequence_sets(sequences, Chosen(reading), versions[0])
    if not tests:
        raise BadInputError(
            "no test set was given; name a FILE, --relation, --groups, --sequences or --judgments"
        )
    several_stores = len({version.store.url for version in versions}) > 1
    # A column that cannot be had is left out, as long as there are others.
    can_skip = len(set(methods)) > 1 or any(version.has_factors for version in versions)
    evaluations, titles, stores = [], [], []
    for version in versions:
        model = Model(version, vectors=vectors)
        name = f"{os.path.basename(version.store.url)}@" if several_stores else "version "
        for method in dict.fromkeys(methods):
            if method == "gauge-free" and can_skip and not version.has_factors:
                log.info("%s%d has no context vectors for gauge-free", name, version.number)
                continue
            evaluations.append(
                score_tests(model, tests, method, spelling=spelling, keep_seen=keep_seen)
            )
            titles.append(f"{name}{version.number}" + f" {method}" * (methods != ("3cosadd",)))
            stores.append(version.store.url)
    if as_json:
        print_json([{"store": url, **own} for url, own in zip(stores, evaluations, strict=True)])
    else:
        _print_evaluations(evaluations, titles)


def _ratio(context: "Context") -> str:
    return "∞" if context["ratio"] is None else f"{context['ratio']:.3g}"


def _print_explanation(found: "Explanation") -> None:
    a, b = found["a"], found["b"]
    names = {"count": "count", "pmi": "PMI", "weight": "weight", "target": "target"}
    names |= {"score": "fitted score", "cosine": "cosine"}
    print_table([(name, found.get(key)) for key, name in names.items()], ("pair", f"{a}, {b}"))
    for word, contexts in ((a, found["contexts_a"]), (b, found["contexts_b"])):
        if contexts:
            click.echo()
            print_table(
                [(c["context"], f"{c['p_a']:.2e}", f"{c['p_b']:.2e}", _ratio(c)) for c in contexts],
                (f"more like {word}", f"P(·|{a})", f"P(·|{b})", "ratio"),
            )


@click.command()
@click.argument("target", metavar="STORE[@VERSION]")
@click.argument("a")
@click.argument("b")
@click.option(
    "-k", type=click.IntRange(0), default=10, show_default=True, help="Contexts for each word."
)
@json_option
def explain(target: str, a: str, b: str, k: int, as_json: bool) -> None:
    """Show a pair's count and fit, and the contexts that tell the two words apart."""
    from covec.evaluate.explain import explain_pair
    from covec.store.versions import open_target

    found = explain_pair(open_target(target), a, b, k)
    if as_json:
        print_json(found)
    else:
        _print_explanation(found)


@click.command()
@click.argument("target", metavar="STORE[@VERSION]")
@click.argument("out", metavar="OUT.html")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@_relation_option
@_groups_option
@flags(Layout)
@click.option(
    "--word",
    "words",
    multiple=True,
    help="A word for the neighbour tables and the map. Repeatable.",
)
def report(
    target: str,
    out: str,
    files: tuple[str, ...],
    relations: tuple[str, ...],
    groups: tuple[str, ...],
    words: tuple[str, ...],
    **options: object,
) -> None:
    """Write one self-contained HTML page about a version, with its scores on each FILE."""
    from covec.evaluate.report.page import render_report
    from covec.evaluate.scores import read_tests_for
    from covec.io.output import whole_file
    from covec.store.versions import open_target

    require_html(out, "report")
    version = open_target(target)
    layout = Chosen(options).over(Layout())
    tests = read_tests_for(version, files, relations, groups, layout, Judging())
    with whole_file(out) as file:
        file.write(render_report(version, tests, words).encode())
    log.info("wrote the report on version %d to %s", version.number, out)


COMMANDS = [evaluate, explain, report]
