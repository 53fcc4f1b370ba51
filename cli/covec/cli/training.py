"""train, update, count and phrases."""

import gc
import importlib
from typing import Any

import click

from covec.cli.flags import flags, together
from covec.cli.outcome import print_outcome
from covec.cli.output import json_option, print_json, printable
from covec.settings.declaring import Chosen
from covec.settings.jobs import CountSettings, PhraseSettings, TrainSettings, UpdateSettings

_corpus_and_store = together(
    click.argument("corpus", nargs=-1),
    click.option("--store", required=True, metavar="STORE", help="A folder or an fsspec URL."),
)


def _load_training() -> None:
    """Importing Dask and numba makes many lasting objects, which need no collecting."""
    gc.disable()
    try:
        importlib.import_module("covec.train.job.launch")
    finally:
        gc.freeze()
        gc.enable()


def _run(command: str, corpus: tuple[str, ...], store: str, as_json: bool, **options: Any) -> None:
    from covec.io.allocator import keep_freed_memory, share_heaps

    share_heaps()
    _load_training()
    from covec.train import Files
    from covec.train.api import start

    keep_freed_memory()
    job = start(command, Files(corpus), store, Chosen(options))
    if job:
        print_outcome(job, store, detach=options["detach"], as_json=as_json)
    elif as_json:
        print_json(None)


@click.command()
@together(_corpus_and_store, flags(TrainSettings), json_option)
def train(**options: Any) -> None:
    """Train on files, folders, globs or URLs, and publish a version.

    With no CORPUS, the store's counts are used. The same command again resumes an unfinished job.
    """
    _run("train", **options)


@click.command()
@together(_corpus_and_store, flags(UpdateSettings), json_option)
def update(**options: Any) -> None:
    """Retrain with more text, in the current version's coordinates.

    Settings that are not given are those of the current version.
    """
    _run("update", **options)


@click.command()
@together(_corpus_and_store, flags(CountSettings), json_option)
def count(**options: Any) -> None:
    """Count co-occurrences, for a later `train` or an export."""
    _run("count", **options)


@click.command()
@click.argument("corpus", nargs=-1)
@click.option("--store", metavar="STORE", help="Keeps the tokens.  [default: a temporary folder]")
@together(flags(PhraseSettings), json_option)
def phrases(corpus: tuple[str, ...], store: str | None, as_json: bool, **options: Any) -> None:
    """Print the phrases of CORPUS, best first, as a file for --phrases.

    With no CORPUS, the store's kept tokens are used.
    """
    _load_training()
    from covec.train import Files
    from covec.train.api import phrases_of

    found = phrases_of(Files(corpus) if corpus else None, store, Chosen(options))
    if as_json:
        print_json([{"phrase": p.text, "count": p.count, "cohesion": p.cohesion} for p in found])
    elif found:
        click.echo("\n".join(printable(phrase.text) for phrase in found).encode())
    else:
        click.echo("Found no phrases", err=True)


COMMANDS = [train, update, count, phrases]
