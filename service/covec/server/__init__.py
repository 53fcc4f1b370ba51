"""gRPC in front of `covec.model`."""

from covec.server.server import Server

__all__ = ["Server"]
