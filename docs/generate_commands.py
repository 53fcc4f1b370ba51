"""Writes reference/commands.md from the commands' own help. `make docs` runs it."""

import inspect
import re
from pathlib import Path

import click

from covec.cli.main import SECTIONS, covec, summary

PAGE = Path(__file__).parent / "reference" / "commands.md"

_OPENING = """\
# Commands

This page is generated from `covec COMMAND --help`: edit the command's help, then run `make docs`.

A command prints its result to standard output, and progress, notices and errors to standard error.
In Python, each flag is a keyword argument: `--min-count 3` is `min_count=3`, and `--no-promote` is
`promote=False`.

| Argument | Is |
|---|---|
| `STORE` | A folder, or a URL such as `s3://bucket/model` |
| `STORE@VERSION` | One version of it, such as `wiki.covec@2`, in place of the current one |
| `TARGET` | Either of those, or a server, such as `grpc://127.0.0.1:50051` |
| `CORPUS` | Files, folders, globs or URLs, or `-` for standard input ([Corpora](corpora.md)) |

| Exit status | Means |
|---|---|
| 0 | Success |
| 1 | A failure that a retry will not mend, such as a damaged store |
| 2 | Bad input or usage, or something that does not exist |
| 3 | Another job or command holds the store |
| 4 | A check failed: a version was not promoted, or is in another space than was demanded |
| 75 | A passing failure, such as an outage: try again |
| 130 | Interrupted |
"""


def _prose(text):
    """Help as one line of Markdown, in which flags are code and nothing else is markup."""
    parts = " ".join(text.replace("\b", "").split()).split("`")
    for at in range(0, len(parts), 2):
        escaped = re.sub(r"[*<]", r"\\\g<0>", parts[at])
        parts[at] = re.sub(r"(?<![\w-])--[a-z][a-z0-9-]*", r"`\g<0>`", escaped)
    return "`".join(parts)


def _row(*cells):
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _describe(command, path, level):
    context = click.Context(command, info_name=path)
    yield from ["", f"{'#' * level} {path}", ""]
    yield from ["```", " ".join([path, *command.collect_usage_pieces(context)]), "```"]
    for paragraph in inspect.cleandoc(command.help).split("\n\n"):
        yield from ["", _prose(paragraph)]
    options = [each for each in command.params if isinstance(each, click.Option)]
    if flags := list(filter(None, (option.get_help_record(context) for option in options))):
        yield from ["", _row("Flag", "Meaning"), "|---|---|"]
        yield from (_row(f"`{flag}`", _prose(meaning)) for flag, meaning in flags)
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from _describe(subcommand, f"{path} {name}", level + 1)


def _lines():
    yield from [_OPENING, _row("Task", "Command", "Does"), "|---|---|---|"]
    for task, names in SECTIONS.items():
        for at, name in enumerate(names.split()):
            link = f"[`{name}`](#covec-{name})"
            yield _row("" if at else task, link, _prose(summary(covec.commands[name])))
    for task, names in SECTIONS.items():
        yield from ["", f"## {task}"]
        for name in names.split():
            yield from _describe(covec.commands[name], f"covec {name}", 3)


def page():
    return "\n".join(_lines()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")
