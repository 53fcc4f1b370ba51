"""Calling a server's HTTP routes, by code that shares nothing with it."""

import base64
import contextlib
import http.client
import json
from typing import NamedTuple
from urllib.parse import urlsplit

import numpy as np
from google.protobuf import json_format

from covec.client import Client
from covec.contract import errors
from covec.v1 import embedding_pb2 as pb

ERRORS = {400: errors.BadInputError, 404: errors.NotFoundError, 412: errors.SpaceMismatchError}


class Reply(NamedTuple):
    status: int
    json: object
    headers: object


def fetch(url, body=None, *, method=None, headers=None, tls=None):
    """A GET, or with a body a POST. A body other than a dict is sent as it is."""
    parts = urlsplit(url)
    if parts.scheme == "https":
        connection = http.client.HTTPSConnection(parts.netloc, timeout=30, context=tls)
    else:
        connection = http.client.HTTPConnection(parts.netloc, timeout=30)
    raw = json.dumps(body, ensure_ascii=False).encode() if isinstance(body, dict) else body
    with contextlib.closing(connection):
        method = method or ("GET" if body is None else "POST")
        connection.request(method, parts.path, raw, headers or {})
        reply = connection.getresponse()
        content = reply.read()
    is_json = reply.headers["content-type"] == "application/json"
    return Reply(reply.status, json.loads(content) if is_json else content, reply.headers)


def as_json(message):
    def plain(field, value):
        if field.message_type:
            return as_json(value)
        if field.enum_type:
            return field.enum_type.values_by_number[value].name
        if isinstance(value, bytes):  # JSON has no NaN, so send what float32 cannot hold either
            return np.nan_to_num(np.frombuffer(value, "<f4").astype(float), nan=1e39).tolist()
        return value

    return {
        field.name: [plain(field, item) for item in value]
        if field.is_repeated
        else plain(field, value)
        for field, value in message.ListFields()
    }


class HttpClient(Client):
    """`Client`, with each request of the proto sent as JSON."""

    def __init__(self, url, name):
        super().__init__(urlsplit(url).netloc)
        self.url = f"{url}/v1/models/{name}"

    def _call(self, request):
        method = type(request).__name__.removesuffix("Request")
        if method == "GetInfo":
            added = "id", "object", "owned_by", "model", "size"
            info = {key: value for key, value in fetch(self.url).json.items() if key not in added}
            return pb.GetInfoResponse(details_json=json.dumps(info))
        status, body, _ = fetch(f"{self.url}/{method.lower()}", as_json(request))
        if status != 200:
            raise ERRORS[status](body["error"]["message"])
        for name in {"vector", "vectors"} & body.keys():
            body[name] = base64.b64encode(np.array(body[name], "<f4").tobytes()).decode()
        if "pooling" in body:
            body["pooling"] = f"POOLING_{body['pooling'].upper()}"
        return json_format.ParseDict(body, getattr(pb, f"{method}Response")())
