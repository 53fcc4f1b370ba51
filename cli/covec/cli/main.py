"""The entry point: gathers the commands, and turns errors into one line and an exit status."""

import atexit
import gc
import logging
import sys
from typing import NoReturn

import click

from covec.cli import (
    demo,
    diff,
    evaluation,
    exchange,
    explore,
    geometry,
    jobs,
    plan,
    predict,
    queries,
    search,
    serve,
    sets,
    stores,
    tokenize,
    training,
)
from covec.cli.output import printable
from covec.contract.errors import CovecError

_MODULES = (
    training,
    plan,
    tokenize,
    jobs,
    serve,
    explore,
    queries,
    search,
    predict,
    sets,
    stores,
    evaluation,
    diff,
    geometry,
    exchange,
    demo,
)


# The names of the commands for each task, in the order of `covec --help` and of the reference.
SECTIONS = {
    "Everyday": "train update search predict neighbors embed serve explore demo",
    "More queries": "lookup similarity analogy infer sets",
    "Before training": "plan tokenize phrases count",
    "Quality": "evaluate diff report explain",
    "Stores and versions": "info versions sources promote prune index",
    "Jobs": "jobs wait cancel resume",
    "Other tools' files": "export import",
    "Research": "regauge baseline",
}


def summary(command: click.Command) -> str:
    """The first sentence of its help, however long."""
    return command.get_short_help_str(limit=sys.maxsize)


class _GroupedByTask(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for task, names in SECTIONS.items():
            with formatter.section(task):
                rows = [(name.ljust(width), summary(self.commands[name])) for name in names.split()]
                formatter.write_dl(rows)


@click.group(
    cls=_GroupedByTask,
    commands=[command for module in _MODULES for command in module.COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="`covec COMMAND --help` lists a command's flags.",
)
@click.version_option(package_name="covec")
def covec() -> None:
    """Embeddings of words, documents and items, trained on Dask and served over gRPC and HTTP."""


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        tqdm.write(printable(record.getMessage()), file=sys.stderr)  # keeps progress bars whole


def _fail(message: str, status: int) -> NoReturn:
    click.echo(f"covec: {printable(message)}", err=True)
    sys.exit(status)


def main(arguments: list[str] | None = None) -> None:
    log = logging.getLogger("covec")
    log.handlers, log.propagate = [_Notices()], False
    log.setLevel(logging.INFO)
    # Dask logs a traceback for what we then report in one line.
    logging.getLogger().addHandler(logging.NullHandler())
    gc.set_threshold(100_000)  # by default it rescans the libraries for each batch of words
    # At exit Python would walk all that numba and Dask hold, which takes half a second. Exit
    # handlers still run, and no file of ours waits for the collector to close it.
    atexit.register(gc.freeze)
    try:
        sys.exit(covec.main(arguments, prog_name="covec", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        _fail(" ".join(error.format_message().split()), 2)
    except click.Abort:
        _fail("interrupted", 130)
    except CovecError as error:
        _fail(str(error), error.exit_status)
    except OSError as error:
        _fail(str(error), 1)
