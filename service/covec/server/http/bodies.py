"""The messages of embedding.proto as JSON. All is derived from their descriptors, so that a field
is declared once, in the proto.

It differs from protobuf's own JSON where that would surprise: names stay as they are written,
integers are numbers, vectors are arrays of numbers, and enums go by their short names.
"""

import functools
import operator
import re
from collections.abc import Callable
from importlib import resources
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message_factory import GetMessageClass

from covec.server.http.routing import decoded
from covec.v1 import limits
from covec.v1.enums import short_names

Descriptor = Any  # protobuf has one class for each of its implementations
Convert = Callable[[Any], Any]

_SCALARS: dict[int, Any] = {
    Field.TYPE_STRING: str,
    Field.TYPE_BOOL: bool,
    Field.TYPE_DOUBLE: float,
    Field.TYPE_UINT32: Annotated[int, msgspec.Meta(ge=0, le=2**32 - 1)],
    Field.TYPE_INT64: Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)],
}
# The fields that hold words or ids, for which a request may give integers.
_KEY_FIELDS = {"words", "word", "negative", "items", "exclude", "a", "b", "c", "like"}
_OMITTED_IF_EMPTY = {"because"}  # most hits have none
_LONGEST_LIST = limits.FILTER_WORDS
_DECLARATION = re.compile(r"(?:message|enum|service|oneof|rpc) (\w+)|(\w+) = \d+;")


@functools.cache
def comments() -> dict[str, str]:
    """The proto's comments, by the full name of what follows each. Generated code has none."""
    found, scopes, lines = {}, ["covec.v1"], []
    proto = resources.files("covec.v1").joinpath("embedding.proto").read_text("utf-8")
    for line in proto.splitlines():
        if (line := line.strip()).startswith("//"):
            lines.append(line.removeprefix("//").strip())
            continue
        if match := _DECLARATION.search(line):
            name = f"{scopes[-1]}.{match[1] or match[2]}"
            found[name] = " ".join(lines)
            if line.endswith("{"):
                scopes.append(scopes[-1] if line.startswith("oneof") else name)
        elif line == "}":
            scopes.pop()
        lines = []
    return found


def _enum_numbers(enum: Descriptor) -> dict[str, int]:
    """By each value's own name, and by that which the command line has for it."""
    return short_names(enum) | {value.name: value.number for value in enum.values}


def _type(field: Descriptor, is_request: bool) -> Any:
    kind: Any
    if field.message_type:
        kind = record(field.message_type, is_request)
    elif field.enum_type:
        kind = Literal[tuple(_enum_numbers(field.enum_type))]
    elif field.type == Field.TYPE_BYTES:
        kind = list[list[float]] if field.name == "vectors" else list[float]
    elif is_request and field.name in _KEY_FIELDS:
        kind = str | int
    else:
        kind = _SCALARS[field.type]
    if field.is_repeated:
        kind = Annotated[list[kind], msgspec.Meta(max_length=_LONGEST_LIST)]
    return Annotated[kind, msgspec.Meta(description=comments()[field.full_name] or None)]


@functools.cache
def record(message: Descriptor, is_request: bool) -> type:
    """The type of a message's JSON. A request may leave out any field, or give it as null."""
    fields: list[Any] = []
    for field in message.fields:
        kind = _type(field, is_request)
        if is_request:
            fields.append((field.name, kind | None, None))
        elif field.name != "model" and (field.has_presence or field.name in _OMITTED_IF_EMPTY):
            fields.append((field.name, kind | msgspec.UnsetType, msgspec.UNSET))
        else:
            fields.append((field.name, kind))
    return msgspec.defstruct(
        message.full_name.removeprefix("covec.v1.").replace(".", ""),
        fields,
        namespace={"__doc__": comments()[message.full_name]},
        kw_only=True,
        forbid_unknown_fields=is_request,
        gc=False,
    )


def _packed(values: list[float]) -> bytes:
    with np.errstate(over="ignore"):  # too large a value becomes infinity, which a search refuses
        return np.array(values, "<f4").tobytes()


def _each(convert: Convert | None, field: Descriptor) -> Convert | None:
    return (lambda values: list(map(convert, values))) if convert and field.is_repeated else convert


@functools.cache
def _reader(message: Descriptor) -> Convert:
    """From a request's record to the keyword arguments of its message."""

    def converter(field: Descriptor) -> Convert | None:
        if field.message_type:
            return _reader(field.message_type)
        if field.enum_type:
            return _enum_numbers(field.enum_type).__getitem__
        if field.name in _KEY_FIELDS:
            return str
        return _packed if field.type == Field.TYPE_BYTES else None

    plan = [(field.name, _each(converter(field), field)) for field in message.fields]
    return lambda given: {
        name: convert(value) if convert else value
        for name, convert in plan
        if (value := getattr(given, name)) is not None
    }


def read(message: Descriptor, body: bytes) -> Any:
    return GetMessageClass(message)(**_reader(message)(decoded(body, record(message, True))))


def _getter(field: Descriptor) -> Convert:
    name = field.name
    if field.type == Field.TYPE_BYTES:
        if name == "vectors":
            return lambda m: list(np.frombuffer(m.vectors, "<f4").reshape(-1, m.dim))
        return lambda m: np.frombuffer(getattr(m, name), "<f4").tolist()
    convert = field.message_type and writer(field.message_type)
    if field.enum_type:
        convert = {n: short for short, n in reversed(_enum_numbers(field.enum_type).items())}.get
    if name == "results":  # encoded one by one, since all as dicts would take ten times the memory
        return lambda m: [msgspec.Raw(msgspec.json.encode(convert(each))) for each in m.results]
    if converted := _each(convert, field):
        return lambda m: converted(getattr(m, name))
    return (lambda m: getattr(m, name)[:]) if field.is_repeated else operator.attrgetter(name)


def _presence(field: Descriptor) -> Convert | None:
    """Tells whether a reply has the field. None for one that is always written."""
    if field.name in _OMITTED_IF_EMPTY:
        return operator.attrgetter(field.name)
    return operator.methodcaller("HasField", field.name) if field.has_presence else None


@functools.cache
def writer(message: Descriptor) -> Convert:
    """From a reply to its JSON's values. A field that has a default is written even so."""
    plan = [(field.name, _getter(field), _presence(field)) for field in message.fields]
    return lambda reply: {
        name: get(reply) for name, get, is_set in plan if is_set is None or is_set(reply)
    }
