"""`covec serve`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from covec.cli.connection import FILE, quieten_grpc, read_token
from covec.cli.explore import review_options
from covec.cli.flags import flags
from covec.settings.serving import Serving

option = partial(click.option, show_default=True)


@click.command()
@click.argument("stores", nargs=-1, required=True, metavar="[NAME=]STORE[@VERSION]...")
@flags(Serving)
@option("--processes", type=click.IntRange(1, 256), default=1, help="Processes on the same ports.")
@option("--token-file", type=FILE, help="Demand this bearer token [or: $COVEC_TOKEN].")
@review_options
@option(
    "--log-level",
    type=click.Choice(["debug", "info", "warning", "error"]),
    default="info",
    help="debug logs each request.",
)
def serve(
    stores: tuple[str, ...],
    processes: int,
    token_file: Path | None,
    log_level: str,
    **settings: Any,
) -> None:
    """Answer queries over gRPC and HTTP, following each store's current version.

    Prints the server's addresses once it is ready. Logs are JSON lines on standard error.
    """
    quieten_grpc()
    from covec.server.processes import run
    from covec.server.settings import Settings

    given = {name: value for name, value in settings.items() if value is not None}
    checked = Settings(token=read_token(token_file), **given)
    run(list(stores), checked, processes, log_level, lambda at: click.echo("\n".join(at.urls)))


COMMANDS = [serve]
