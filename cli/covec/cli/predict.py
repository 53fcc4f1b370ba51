"""predict: the likeliest next items after a history."""

import logging
from typing import Any

import click

from covec.cli.bulk import Asked, read_asked, write_predictions
from covec.cli.connection import connection_options
from covec.cli.flags import flags
from covec.cli.output import json_option
from covec.cli.query_options import print_hits, scope_options, searching
from covec.cli.targets import TARGET_HELP
from covec.settings.declaring import Chosen, flags_of
from covec.settings.events import HistoryFiles

log = logging.getLogger(__name__)

keep_seen_option = click.option(
    "--keep-seen", is_flag=True, help="Let the history's own items be predicted too."
)


def _history(items: tuple[str, ...], weights: str | None) -> list[Any]:
    if weights is None:
        return list(items)
    try:
        return list(zip(items, map(float, weights.split(",")), strict=True))
    except ValueError:
        raise click.UsageError("--item-weights takes a number for each item, as in 5,1") from None


@click.command(epilog=TARGET_HELP)
@click.argument("target")
@click.argument("items", nargs=-1)
@click.option(
    "--file",
    "files",
    multiple=True,
    metavar="FILE",
    help="Predict for each history here: one a line or row, or an event log. Repeatable.",
)
@click.option("--out", metavar="FILE", help="Write a row for each hit to this .parquet or .csv.")
@click.option(
    "--horizon",
    type=click.Choice(["next", "later"]),
    default="next",
    show_default=True,
    help="later: what this user may take in the coming weeks, not in the next minute.",
)
@click.option("--explain", is_flag=True, help="Say which of the history's items caused each hit.")
@click.option("--item-weights", metavar="5,1,...", help="A weight for each of the ITEMS.")
@keep_seen_option
@scope_options
@flags(HistoryFiles)
@json_option
@connection_options
def predict(
    target: str,
    items: tuple[str, ...],
    files: tuple[str, ...],
    out: str | None,
    horizon: str,
    explain: bool,
    item_weights: str | None,
    keep_seen: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Predict what follows a history of ITEMS, which are given oldest first."""
    names = (field.name for field, _ in flags_of(HistoryFiles))
    chosen = Chosen({name: options.pop(name) for name in names})
    if items and files:
        raise click.UsageError("give ITEMS or --file, not both; put a pattern for --file in quotes")
    history = _history(items, item_weights)
    with searching(target, pinned=bool(files), **options) as (model, search):
        search |= {"keep_seen": keep_seen, "horizon": horizon, "explain": explain}
        if files or out is not None:
            asked = Asked([("", history)])
            if files:
                asked = read_asked(target, files, out, chosen, whole_groups=horizon == "later")
            write_predictions(target, model, search, asked, out, as_json)
            return
        prediction = model.predict(history, **search)
    if prediction.unknown:
        log.warning("skipped unknown items: %s", ", ".join(map(repr, prediction.unknown)))
    if prediction.popular:
        log.warning("no item of the history is known, so these are the most popular items")
    print_hits(prediction, as_json)


COMMANDS = [predict]
