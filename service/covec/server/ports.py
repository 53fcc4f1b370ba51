"""Claiming ports, with a clear error where gRPC would give a vague one or share silently."""

import contextlib
import errno
import socket
from collections.abc import Iterator

from covec.contract.errors import BadInputError


def address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


@contextlib.contextmanager
def naming_failures(host: str, port: int, flag: str) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError) as error:
        taken = getattr(error, "errno", None) == errno.EADDRINUSE
        reason = "the port is taken" if taken else getattr(error, "strerror", None) or error
        fix = (
            f"stop what uses it, or choose another {flag}" if taken else f"check --host and {flag}"
        )
        raise BadInputError(f"cannot listen on {address(host, port)}: {reason}; {fix}") from None


def claim(host: str, port: int) -> socket.socket:
    """A socket bound to a port on which nothing listens. It takes no connections."""
    with naming_failures(host, port, "--port"):
        # One address, IPv4 if there is one: given a name, gRPC is content to get any of its ports.
        family, kind, _, _, place = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        held = socket.socket(family, kind)
        try:
            held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            held.bind(place)
        except OSError:
            held.close()
            raise
        return held
