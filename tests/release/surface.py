"""What an installed covec offers programs, as plain facts. Uses public names only.

`record.py` asks a release for them, and the tests ask today's code.
"""

import contextlib
import http.client
import inspect
import io
import json
import pkgutil
import shlex
import socket
from urllib.parse import urlsplit

import click
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto


def _choices(option):
    """Those of its type, or those that it lists if it also takes other values, such as a file."""
    listed = (option.metavar or "").strip("[]").split("|")
    return getattr(option.type, "choices", listed if len(listed) > 1 else ())


def _flag_facts(command):
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    least = sum(max(each.nargs, 1) for each in arguments if each.required)
    most = sum(each.nargs if each.nargs > 0 else 9 for each in arguments)
    yield from (f"{count} arguments" for count in range(least, min(most, 5) + 1))
    for option in command.params:
        if not isinstance(option, click.Option):
            continue
        for flag in (*option.opts, *option.secondary_opts):
            yield flag if option.is_flag else f"{flag} VALUE"
            yield from (f"{flag} {choice}" for choice in _choices(option))
            if option.multiple:
                yield f"{flag} again"


def flags(command=None, name="covec"):
    """Each command's flags, their choices, and how many arguments it takes."""
    command = command or pkgutil.resolve_name("covec.cli.main:covec")
    found = {name: list(_flag_facts(command))}
    if isinstance(command, click.Group):
        context = click.Context(command)
        for each in command.list_commands(context):
            found |= flags(command.get_command(context, each), f"{name} {each}")
    return found


def _message_facts(message, prefix):
    def described(field):
        kind = field.type_name or FieldDescriptorProto.Type.Name(field.type)[5:].lower()
        label = "repeated " * (field.label == field.LABEL_REPEATED)
        label += "optional " * field.proto3_optional
        return f"{label}{kind.removeprefix('.covec.v1.')} {field.name} = {field.number}"

    yield f"{prefix}.{message.name}", list(map(described, message.field))
    yield from _nested_facts(message.nested_type, message.enum_type, f"{prefix}.{message.name}")


def _nested_facts(messages, enums, prefix):
    for enum in enums:
        yield f"{prefix}.{enum.name}", [f"{value.name} = {value.number}" for value in enum.value]
    for message in messages:
        yield from _message_facts(message, prefix)


def proto():
    """Each RPC, message and enum, with its fields' names, numbers and types."""
    descriptor = pkgutil.resolve_name("covec.v1.embedding_pb2:DESCRIPTOR")
    file = FileDescriptorProto.FromString(descriptor.serialized_pb)
    services = {
        f"{file.package}.{service.name}": [
            f"{rpc.name}({'stream ' * rpc.client_streaming}{rpc.input_type}) "
            f"{'stream ' * rpc.server_streaming}{rpc.output_type}".replace(".covec.v1.", "")
            for rpc in service.method
        ]
        for service in file.service
    }
    return services | dict(_nested_facts(file.message_type, file.enum_type, file.package))


def signature(name):
    """The signature of a function, class or method, without annotations or `self`."""
    parameters = inspect.signature(pkgutil.resolve_name(name)).parameters.values()
    return inspect.Signature(
        each.replace(annotation=each.empty)
        for each in parameters
        if each.name not in ("self", "spec")  # a client fills in `spec` itself
    )


def _key_paths(value, path=""):
    if isinstance(value, dict) and value:
        for key, part in value.items():
            yield from _key_paths(part, f"{path}.{key}")
    elif isinstance(value, list) and any(isinstance(part, dict) for part in value):
        for part in value:
            yield from _key_paths(part, f"{path}[]")
    elif path:
        yield path


def run(line):
    """A command line's exit status and the keys of the JSON that it prints."""
    from covec.cli.main import main

    printed = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with socket.socket() as refusing, contextlib.redirect_stdout(printed):
        refusing.bind(("127.0.0.1", 0))
        try:
            main(shlex.split(line.replace("CLOSED_PORT", str(refusing.getsockname()[1]))))
        except SystemExit as end:
            status = end.code or 0
    is_json = "--json" in line and not status
    keys = _key_paths(json.loads(printed.buffer.getvalue())) if is_json else ()
    return [f"exit {status}", *dict.fromkeys(keys)]


def http_session(lines):
    """The status and the JSON keys of the reply to each `METHOD PATH [BODY]`."""
    from covec.server import Server

    stores = ["plain.covec", "subwords.covec", "events.covec"]
    with Server(stores, port=0, http_port=0, drain_seconds=0.1) as server:
        for line in lines:
            method, path, *body = line.split(" ", 2)
            address = urlsplit(server.http_url).netloc
            with contextlib.closing(http.client.HTTPConnection(address)) as connection:
                connection.request(method, path, *body)
                reply = connection.getresponse()
                content = reply.read()
            has_keys = "json" in reply.getheader("Content-Type") and path != "/openapi.json"
            keys = _key_paths(json.loads(content)) if has_keys else ()
            yield {line: [f"status {reply.status}", *dict.fromkeys(keys)]}


def ranked(hits):
    return {hit.word: [hit.score, hit.count] for hit in hits}


def answers(model):
    """What a version says to each kind of query."""
    facts = model.info()
    found = model.lookup(["w1", "CAFÉ", "New York", "absent"])
    embedded = model.embed(["w1 w2, Café", "exam\u00adple in New York"])
    said = {
        "version": [model.version, model.space, len(model), facts["origin"], facts["parent"]],
        "lookup": [found.keys, found.vectors.tolist()],
        "neighbors": ranked(model.neighbors("w1", 3)),
        "similarity": model.similarity("w1", "w4"),
        "embed": [embedded.tokens.tolist(), embedded.known.tolist(), embedded.vectors.tolist()],
        **{way: ranked(model.analogy("w1", "w4", "w2", 2, method=way)) for way in facts["methods"]},
    }
    if facts["infer"]:
        said["infer"] = model.infer("novel", ["w1 w4 novel w7 w10"]).vector.tolist()
    if facts["spelling"]:
        said["spelled"] = model.lookup(["w11x"], spelling=True).vectors.tolist()
    if "pooling" in inspect.signature(model.embed).parameters:
        texts = ["w1 w2 w11x, Café", "w4 in New York"]
        said["weighted"] = model.embed(texts, pooling="weighted").vectors.tolist()
    if facts["settings"].get("kind") == "sequences":
        said["predict"] = ranked(model.predict(["w1", "w4"], 3))
        said["seen"] = ranked(model.predict(["w1", "w4"], 3, keep_seen=True))
        said["popular"] = ranked(model.predict(["absent"], 3))
        said["in stock"] = ranked(model.predict(["w1", "w4"], 3, among_set="in-stock"))
    return said


def attributes():
    """The attributes of each kind of object that a program is handed."""
    from covec import train
    from covec.model import Model

    model, job = Model.open("plain.covec"), train.Job("plain.covec")
    hits = model.neighbors("w1")
    objects = [model, job, job.status(), hits, hits[0], model.lookup(["w1"]), model.embed(["w1"])]
    objects.append(model.infer("novel", ["w1 novel w4"]))
    if hasattr(model, "predict"):
        objects += [Model.open("events.covec").predict(["w1"]), train.plan("a.txt", dim=4)]
    inherited = {"Hits": dir(list), "Prediction": dir(list)}
    return {
        (kind := type(each).__name__): [
            name for name in dir(each) if name[0] != "_" and name not in inherited.get(kind, ())
        ]
        for each in objects
    }


def errors():
    """Each error's exit status, and what catches it."""
    module = pkgutil.resolve_name("covec.contract.errors")
    return {
        name: [f"exit {kind.exit_status}", *(base.__name__ for base in kind.__mro__[1:-3])]
        for name, kind in vars(module).items()
        if isinstance(kind, type) and issubclass(kind, module.CovecError)
    }
