"""train, update and count."""

from typing import Any

import click

from covec.cli.cluster_options import cluster_options, print_outcome, together
from covec.cli.output import print_json
from covec.cli.text_options import reading_options, text_options

_corpus_and_store = together(
    click.argument("corpus", nargs=-1),
    click.option("--store", required=True, metavar="STORE", help="A folder or an fsspec URL."),
)
_counting = together(
    click.option("--window", type=int, help="Words of context on each side.  [default: 10]"),
    click.option("--min-count", type=int, help="Leave out rarer words.  [default: 5]"),
    click.option("--max-vocab", type=int, help="Keep at most this many words."),
    click.option("--vocab", metavar="FILE", help="Keep only the words listed here, however rare."),
    click.option(
        "--weighting",
        type=click.Choice(["harmonic", "flat"]),
        help="A pair adds 1/distance, or 1.  [default: harmonic]",
    ),
)
_model = together(
    click.option("--dim", type=int, help="Dimensions of a vector.  [default: 100]"),
    click.option(
        "--objective",
        type=click.Choice(["smoothed", "imputed", "glove"]),
        help="How pairs that were never seen are treated.  [default: smoothed]",
    ),
    click.option(
        "--x-max", type=float, help="glove, imputed: the count of full weight.  [default: 10]"
    ),
    click.option(
        "--x0",
        type=float,
        help="imputed: an unseen pair's count.  [default: half the least that a pair adds]",
    ),
    click.option("--gamma", type=float, help="smoothed: the weights' exponent.  [default: 0.6]"),
    click.option(
        "--ridge",
        type=float,
        help="[default: for smoothed 25, or less on very little text; otherwise 1]",
    ),
    click.option(
        "--vectors",
        type=click.Choice(["word", "sum"]),
        help="Report W, or W + C.  [default: word for smoothed, otherwise sum]",
    ),
    click.option(
        "--subwords",
        type=float,
        is_flag=False,
        flag_value=1.0,
        metavar="[WEIGHT]",
        help="Blend in spelling, which also gives vectors to unknown words.  [alone: 1]",
    ),
    click.option("--seed", type=int, help="[default: 0]"),
)
_stopping = together(
    click.option("--sweeps", type=int, help="The most sweeps to run.  [default: 15]"),
    click.option(
        "--tolerance",
        type=float,
        help="Stop when a sweep lowers the objective by less than this share; 0 runs them all.  "
        "[default: 0.005]",
    ),
)
_promotion = together(
    click.option(
        "--check",
        metavar="FILE",
        multiple=True,
        help="A test set on which the new version must not be worse than the current one.",
    ),
    click.option(
        "--max-drift",
        type=float,
        help="The most that 1 - the mean cosine between old and new vectors may be.",
    ),
    click.option("--no-promote", is_flag=True, help="Publish without making the version current."),
)
_job = together(
    click.option("--job-id", metavar="KEY", help="A retry with this key joins or resumes the job."),
    cluster_options,
)


def _run(command: str, corpus: tuple[str, ...], store: str, as_json: bool, **options: Any) -> None:
    from covec.train.api import start
    from covec.train.arguments import named_corpus

    given = {name: value for name, value in options.items() if value is not False and value != ()}
    if given.pop("no_promote", False):
        given["promote"] = False
    job = start(command, named_corpus(corpus), store, **given)
    if job:
        print_outcome(job, store, detach=options["detach"], as_json=as_json)
    elif as_json:
        print_json(None)


@click.command()
@together(_corpus_and_store, _model, _counting, text_options, _stopping, _promotion, _job)
def train(**options: Any) -> None:
    """Train on files, folders, globs or URLs, and publish a version.

    With no CORPUS, the store's counts are used. The same command again resumes an unfinished job.
    """
    _run("train", **options)


@click.command()
@_corpus_and_store
@click.option("--drop", metavar="GLOB", multiple=True, help="Remove the sources that match.")
@together(reading_options, _stopping, _promotion, _job)
def update(**options: Any) -> None:
    """Retrain with more text, in the current version's coordinates.

    Settings that are not given are those of the current version.
    """
    _run("update", **options)


@click.command()
@together(_corpus_and_store, _counting, text_options, _job)
def count(**options: Any) -> None:
    """Count co-occurrences, for a later `train` or an export."""
    _run("count", **options)


COMMANDS = [train, update, count]
