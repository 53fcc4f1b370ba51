"""Serves `covec.model` over gRPC and HTTP."""

from covec.server.server import Server

__all__ = ["Server"]
