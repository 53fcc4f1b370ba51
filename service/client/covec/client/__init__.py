"""Query a covec server as you would a local `Model`. Needs only grpcio, protobuf and NumPy."""

from covec.client.clients import AsyncClient, Client
from covec.client.queries import Rows
from covec.contract.answers import Like

__all__ = ["AsyncClient", "Client", "Like", "Rows"]
