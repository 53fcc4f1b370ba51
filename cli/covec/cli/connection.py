"""The flags that say how to reach a server, and the client that they give."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from covec.contract.errors import BadInputError

if TYPE_CHECKING:
    from covec.client import Client

Command = TypeVar("Command", bound=Callable[..., Any])

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

_OPTIONS = (
    click.option(
        "--expected-space", metavar="ID", help="Fail unless the version is in this space."
    ),
    click.option(
        "--timeout",
        type=float,
        default=30.0,
        show_default=True,
        metavar="SECONDS",
        help="How long to wait for a server.",
    ),
    click.option("--token-file", type=FILE, help="The server's bearer token [or: $COVEC_TOKEN]."),
    click.option("--tls", is_flag=True, help="Use TLS, trusting the public authorities."),
    click.option("--tls-ca", type=FILE, help="Use TLS, trusting this authority (PEM)."),
    click.option("--tls-cert", type=FILE, help="This client's certificate, for mutual TLS (PEM)."),
    click.option("--tls-key", type=FILE, help="The key of --tls-cert (PEM)."),
)


def connection_options(command: Command) -> Command:
    """Add the flags whose values `connect` takes as keyword arguments."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def read_token(file: Path | None) -> str | None:
    """The token in a file or the environment. Never a flag: other users can read those."""
    try:
        token = file.read_text("utf-8-sig") if file else os.environ.get("COVEC_TOKEN")
    except UnicodeError:
        raise BadInputError(f"{file} is not UTF-8 text; save the token as that") from None
    if token is not None and not token.strip():
        # A secret that failed to arrive must not leave a server open.
        raise BadInputError(
            f"{file or 'COVEC_TOKEN'} is empty; put the token in it, or leave it out"
        )
    return token and token.strip()


def quieten_grpc() -> None:
    """Call before importing grpc, whose core would add lines of its own to standard error."""
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")


def connect(target: str, *, token_file: Path | None = None, **options: Any) -> "Client":
    quieten_grpc()
    from covec.client import Client

    return Client(target, token=read_token(token_file), **options)
