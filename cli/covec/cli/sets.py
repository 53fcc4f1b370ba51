"""covec sets: lists of words or items, kept in a store, to which a search can be held."""

import logging
from collections.abc import Container
from typing import TYPE_CHECKING

import click

from covec.cli.flags import flags
from covec.cli.output import json_option, print_json, print_records, printable
from covec.contract.errors import BadInputError
from covec.settings.declaring import Chosen
from covec.settings.reading import TableOptions

if TYPE_CHECKING:
    from covec.store.sets import NamedSet

log = logging.getLogger(__name__)


@click.command()
@click.argument("store")
@click.argument("name", required=False)
@click.argument("file", required=False)
@click.option("--remove", metavar="NAME", help="Remove this set.")
@click.option("--item-column", metavar="COLUMN", help="The items' column, if FILE is a table.")
@flags(TableOptions)
@json_option
def sets(
    store: str,
    name: str | None,
    file: str | None,
    remove: str | None,
    item_column: str | None,
    as_json: bool,
    **options: object,
) -> None:
    """List a store's named sets, or write one from FILE (or -), which has an item on each line.

    A search takes --among-set NAME. With NAME alone, the set's items are printed.
    """
    from covec.store.sets import list_sets, remove_set

    if store.startswith("grpc://"):
        raise BadInputError("a server follows the sets in its store; give the store instead")
    if remove is not None:
        if name is not None:
            raise BadInputError("give NAME and FILE, or --remove NAME, but not both")
        remove_set(store, remove)
        print_json({"name": remove}) if as_json else click.echo(f"Removed {printable(remove)}")
    elif name is None:
        print_records([_summary(each) for each in list_sets(store)], as_json)
    elif file is None:
        _show(store, name, as_json)
    else:
        _write(store, name, file, Chosen(options).over(TableOptions()), item_column, as_json)


def _summary(named: "NamedSet") -> dict[str, object]:
    return {"name": named.name, "size": len(named.items), "written": named.written}


def _show(store: str, name: str, as_json: bool) -> None:
    from covec.store.files import Store
    from covec.store.sets import read_set

    Store(store).require()
    items = read_set(Store(store), name).items
    print_json(items) if as_json else click.echo("\n".join(map(printable, items)))


def _write(
    store: str, name: str, file: str, options: TableOptions, column: str | None, as_json: bool
) -> None:
    from covec.events.id_lists import read_ids
    from covec.model import Model
    from covec.model.model import version_of
    from covec.store.documents import has_documents
    from covec.store.files import Store
    from covec.store.sets import write_set
    from covec.store.versions import current_number

    model = None if current_number(Store(store)) is None else Model.open(store)
    spelled: Container[str] = () if model is None else model.words
    known: Container[str] = () if model is None else model
    if model is not None and has_documents(version := version_of(model)):
        spelled = known = set(version.read("document_ids").tolist())
    items = read_ids(file, options, column, spelled.__contains__)
    written = write_set(store, name, items)
    unknown = [each for each in written.items if each not in known]
    if model and unknown:
        log.warning(
            "%s of the items, such as %r, are not in version %d; they apply once one has them",
            *(f"{len(unknown):,}", unknown[0][:40], model.version),
        )
    if as_json:
        print_json({**_summary(written), "known": len(written.items) - len(unknown)})
    else:
        click.echo(f"Wrote {printable(name)}: {len(written.items):,} items")


COMMANDS = [sets]
