"""Commands that describe a version and prepare its search indexes."""

from typing import Any

import click

from covec.cli.connection import connection_options
from covec.cli.flags import flags
from covec.cli.output import json_option, print_json, print_records, print_table
from covec.cli.targets import TARGET_HELP, answering
from covec.contract.errors import BadInputError
from covec.settings.searching import Searching


def _text(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(
            f"{name} {_text(part)}" for name, part in value.items() if part is not None
        )
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.4g}" if isinstance(value, float) else str(value)


@click.command(epilog=TARGET_HELP)
@click.argument("target")
@json_option
@connection_options
def info(target: str, as_json: bool, **connection: Any) -> None:
    """Describe a version: its size, settings, gauge, analogy methods and measured recall."""
    with answering(target, **connection) as model:
        facts = model.info()
    if as_json:
        print_json(facts)
        return
    for group in ("training", "gauge"):
        facts |= facts.pop(group) or {}
    facts |= {f"{kind} search": way for kind, way in facts.pop("search").items()}
    print_table((name, _text(value)) for name, value in facts.items() if value not in (None, {}))


@click.command()
@click.argument("store", metavar="STORE[@VERSION]")
@flags(Searching)
@json_option
def index(store: str, as_json: bool, recall: float | None) -> None:
    """Build a version's search indexes, and measure their recall against exact search."""
    from covec.model import Model

    if store.startswith("grpc://"):
        raise BadInputError("a server builds its own indexes; give the store instead")
    model = Model.open(store, recall=Searching.recall if recall is None else recall)
    model.warm()
    facts = model.info()
    ways = facts["search"]
    if documents := facts.get("documents"):
        ways = {"search": {"index": documents["index"], "recall": documents["recall"]}}
    print_records([{"query": kind, **way} for kind, way in ways.items()], as_json)
