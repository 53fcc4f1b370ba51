"""The options of every command that reads a corpus. An option that is not given is None."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

_TOKENIZING = [
    click.option(
        "--tokenizer",
        type=click.Choice(["words", "whitespace"]),
        help="words: lower-cased runs of letters and digits. whitespace: split at ASCII white "
        "space and change nothing.  [default: words]",
    ),
    click.option("--keep-case", is_flag=True, help="Do not lower the case of words."),
    click.option(
        "--phrases",
        metavar="FILE",
        help="Phrases to join, one a line: 'new york' becomes new_york.",
    ),
]
_READING = [
    click.option(
        "--corpus-format",
        type=click.Choice(["text", "jsonl", "csv", "parquet"]),
        help="The format of every file.  [default: by each file's suffix]",
    ),
    click.option(
        "--text-column",
        metavar="NAME",
        help="The column that holds text, or lists of tokens.  [default: text]",
    ),
    click.option("--encoding", metavar="NAME", help="The files' encoding.  [default: utf-8]"),
    click.option(
        "--encoding-errors",
        type=click.Choice(["strict", "replace", "ignore"]),
        help="What to do with bytes that do not decode.  [default: strict]",
    ),
]


def reading_options(command: Command) -> Command:
    """Adds corpus_format, text_column, encoding and encoding_errors."""
    for option in reversed(_READING):
        command = option(command)
    return command


def text_options(command: Command) -> Command:
    """Adds tokenizer, keep_case and phrases, and the reading options."""
    for option in reversed(_TOKENIZING + _READING):
        command = option(command)
    return command
