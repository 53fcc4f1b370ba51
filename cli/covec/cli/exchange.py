"""Commands that move files between covec and other tools."""

import logging
from typing import Any

import click

from covec import formats
from covec.cli.output import json_option, print_json
from covec.formats.names import DTYPES, EXPORT_FORMATS, IMPORT_FORMATS, MIN_COSINE
from covec.settings.training import VECTORS

log = logging.getLogger(__name__)


@click.command("import")
@click.argument("file")
@click.option("--store", required=True, metavar="STORE", help="A folder or URL; made if need be.")
@click.option("--format", required=True, type=click.Choice(IMPORT_FORMATS), help="FILE's layout.")
@click.option(
    "--vocab",
    metavar="FILE",
    help="`word count` lines: the words of cooccurrence and glove-binary, or else just counts.",
)
@click.option(
    "--vectors",
    type=click.Choice(VECTORS),
    help="Report W or W + C, where FILE has both.  [default: FILE's own vectors, or else sum]",
)
@click.option(
    "--tokenizer",
    type=click.Choice(["words", "whitespace", "icu"]),
    default="words",
    show_default=True,
    help="How texts, and queries that are not found as typed, become words.",
)
@click.option(
    "--keep-case/--no-keep-case",
    default=None,
    help="Whether the tokeniser keeps capitals.  [default: if the imported words have them]",
)
@click.option("--phrases", metavar="FILE", help="Token sequences to join with _, one a line.")
@click.option("--encoding", default="utf-8", show_default=True, help="Of the words.")
@click.option(
    "--encoding-errors",
    type=click.Choice(["strict", "replace"]),
    default="strict",
    show_default=True,
    help="Stop at a word that does not decode, or mend it and go on.",
)
@click.option("--no-promote", is_flag=True, help="Publish the version without making it current.")
@json_option
def import_command(file: str, no_promote: bool, as_json: bool, **options: Any) -> None:
    """Bring another tool's vectors, vocabulary or counts into a store.

    Vectors become a new version. Counts become those that `covec train` uses when it is given no
    corpus. A vocab file is kept for later imports of cooccurrence and glove-binary.

    FILE is a path, a URL or -, and may be compressed: .gz, .bz2, .xz or .zst.
    """
    imported = formats.import_file(file, promote=not no_promote, **options)
    if as_json:
        print_json(imported)
    elif "version" in imported:
        state = "current" if imported["current"] else "not promoted"
        summary = "version {version}: {words:,} words, {dim} dimensions".format_map(imported)
        click.echo(f"{summary} ({state})")
    elif "cells" in imported:
        shape = "symmetric" if imported["symmetric"] else "not symmetric"
        click.echo(f"counts: {imported['words']:,} words, {imported['cells']:,} cells, {shape}")
        log.info("to train on them: covec train --store %s", options["store"])
    else:
        click.echo(f"vocabulary: {imported['words']:,} words")
        log.info(
            "import its cooccurrence or glove-binary file next; "
            "to count a corpus with these words, give the file to train --vocab"
        )


@click.command("export")
@click.argument("target", metavar="STORE[@VERSION]")
@click.argument("out")
@click.option("--format", required=True, type=click.Choice(EXPORT_FORMATS), help="OUT's layout.")
@click.option(
    "--vectors",
    type=click.Choice(VECTORS),
    help="Write W or W + C.  [default: the vectors that the version reports]",
)
@click.option(
    "--min-cosine",
    type=float,
    help=f"solr-synonyms: how close two words must be.  [default: {MIN_COSINE}]",
)
@click.option(
    "--dtype",
    type=click.Choice(DTYPES),
    default="float32",
    show_default=True,
    help="float16 halves the vectors' size, and int8 quarters it.",
)
@click.option("--max-vocab", type=int, metavar="N", help="Keep only the N most frequent words.")
def export_command(target: str, out: str, format: str, **options: Any) -> None:
    """Write a model as one file, or in another tool's format.

    --format covec is one file that every query and `covec serve` take in place of a store.
    --format model2vec is a folder that model2vec and sentence-transformers load.

    OUT is a path, a URL or -, and is compressed if it ends in .gz, .bz2, .xz or .zst. For
    projector and model2vec it is a folder. It appears whole or not at all.

    Without a VERSION, vocab and cooccurrence come from the store's latest counts.
    """
    formats.export(target, out, format, **options)


COMMANDS: list[click.Command] = [import_command, export_command]
