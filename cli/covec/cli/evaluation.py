"""Commands that judge versions: evaluate, diff, explain and report."""

import logging
import os
import re
from typing import TYPE_CHECKING, Any

import click

from covec.cli.output import json_option, print_json, print_table
from covec.contract.errors import BadInputError

if TYPE_CHECKING:
    from covec.contract.answers import Method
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
    looks_like_one = "://" in argument or re.search(r"@[0-9]+$", argument)
    return os.path.isdir(argument) or (bool(looks_like_one) and not os.path.exists(argument))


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
    methods: tuple["Method", ...],
    vectors: Any,
    spelling: bool,
    as_json: bool,
) -> None:
    """Score versions on test sets, side by side.

    Each FILE holds analogies (four words a line) or rated pairs (two words and a number).
    """
    from covec.evaluate.scores import has_contexts, score_tests
    from covec.evaluate.testsets import read_test_sets
    from covec.model import Model
    from covec.store.versions import open_target

    versions = [open_target(name) for name in (target, *filter(_is_target, more))]
    tests = read_test_sets([name for name in more if not _is_target(name)], relations, groups)
    if not tests:
        raise BadInputError("no test set was given; name a FILE, --relation FILE or --groups FILE")
    several_stores = len({version.store.url for version in versions}) > 1
    evaluations, titles, stores = [], [], []
    for version in versions:
        model = Model(version, vectors=vectors)
        name = f"{os.path.basename(version.store.url)}@" if several_stores else "version "
        for method in dict.fromkeys(methods):
            is_comparison = len(versions) > 1 or len(set(methods)) > 1
            if method == "gauge-free" and is_comparison and not has_contexts(model):
                log.info("%s%d has no context vectors for gauge-free", name, version.number)
                continue
            evaluations.append(score_tests(model, tests, method, spelling=spelling))
            titles.append(f"{name}{version.number}" + f" {method}" * (methods != ("3cosadd",)))
            stores.append(version.store.url)
    if as_json:
        print_json([{"store": url, **own} for url, own in zip(stores, evaluations, strict=True)])
    else:
        _print_evaluations(evaluations, titles)


COMMANDS = [evaluate]
