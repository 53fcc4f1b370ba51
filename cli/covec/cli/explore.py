"""`covec explore`, and the options that it shares with `serve` and `diff`."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from covec.cli.connection import FILE, read_token
from covec.cli.flags import flags, together
from covec.contract.errors import BadInputError
from covec.settings.events import Holdout
from covec.settings.reading import Layout

if TYPE_CHECKING:
    from covec.server.server import Running

USUAL_PORT = 8470

check_options = together(
    flags(Layout),
    flags(Holdout),
    click.option(
        "--check",
        multiple=True,
        metavar="FILE",
        help="Compare versions on this test set, as update does. Repeatable.",
    ),
)
review_options = together(
    click.option(
        "--labels",
        multiple=True,
        metavar="[NAME=]FILE",
        help="A table of ids and the titles to show for them, for one model. Repeatable.",
    ),
    check_options,
)


def _port() -> int:
    """The usual one, so that bookmarks last, or any other if that is taken."""
    from covec.server import ports

    try:
        with ports.claim("127.0.0.1", USUAL_PORT, "--port"):
            return USUAL_PORT
    except BadInputError:
        return 0


@click.command()
@click.argument("stores", nargs=-1, required=True, metavar="[NAME=]STORE[@VERSION]...")
@review_options
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    help=f"0 takes any free port.  [default: {USUAL_PORT}, or any if that is taken]",
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option("--token-file", type=FILE, help="Demand this token [or: $COVEC_TOKEN].")
def explore(
    stores: tuple[str, ...],
    port: int | None,
    no_browser: bool,
    token_file: Path | None,
    **settings: Any,
) -> None:
    """Look at models, their versions and their jobs in the browser.

    It serves on loopback until Ctrl-C, and only reads the stores.
    """
    import webbrowser

    from covec.server.processes import run
    from covec.server.settings import Settings, parse_sources
    from covec.store.versions import open_version

    # A store whose first job still runs is worth a look, but a mistyped name is not.
    for source in parse_sources(stores):
        if source.number is not None:
            open_version(source.store, source.number)
        elif not source.store.names("versions"):
            source.store.require()

    def announce(running: "Running") -> None:
        click.echo(f"{running.http_url}/")
        click.echo("The explorer is at that address; Ctrl-C stops it.", err=True)
        if not no_browser:  # which may not return until the browser is closed
            threading.Thread(target=webbrowser.open, args=[running.http_url], daemon=True).start()

    checked = Settings(
        port=None,
        http_port=_port() if port is None else port,
        wait=True,
        read_only=True,
        drain_seconds=1,
        token=read_token(token_file),
        **settings,
    )
    run(list(stores), checked, 1, "warning", lambda _: None, announce)


COMMANDS = [explore]
