"""versions, sources, promote and prune."""

import click

from covec.cli.output import json_option, print_json, print_records


@click.command()
@click.argument("store")
@json_option
def versions(store: str, as_json: bool) -> None:
    """List a store's versions."""
    from covec.store.files import Store
    from covec.store.versions import current_number, list_versions

    opened = Store(store)
    if not (found := list_versions(opened)):
        opened.require()
    current = current_number(opened)
    records = [
        {
            "version": version.number,
            "current": version.number == current,
            "created": version.created,
            "origin": version.description.origin,
            "words": version.size,
            "dim": version.dim,
            "space": version.description.space,
            "parent": version.description.parent,
        }
        for version in found
    ]
    print_records(records, as_json)


@click.command()
@click.argument("store", metavar="STORE[@VERSION]")
@json_option
def sources(store: str, as_json: bool) -> None:
    """List the text of the current version, or of the counts if there is no version."""
    from covec.store.counts import open_counts
    from covec.store.documents import document_sizes, has_documents
    from covec.store.versions import current_number, open_version, parse_target

    opened, number = parse_target(store)
    if number is None and current_number(opened) is None:
        counted = open_counts(opened).sources
    elif has_documents(version := open_version(opened, number)):
        print_records(document_sizes(version), as_json)
        return
    else:
        counts_id = version.description.counts
        counted = open_counts(opened, counts_id).sources if counts_id else []
    shown = "address", "tokens", "size", "stamp"
    print_records([{key: getattr(source, key) for key in shown} for source in counted], as_json)


@click.command()
@click.argument("store")
@click.argument("version", type=click.IntRange(min=1))
def promote(store: str, version: int) -> None:
    """Make a version current. Promoting an older one rolls back."""
    from covec.store.files import Store
    from covec.store.promotion import promote_stored

    chosen = promote_stored(Store(store), version)
    click.echo(f"Version {version} is current, in space {chosen.description.space}")


@click.command()
@click.argument("store")
@click.option("--keep", type=int, required=True, help="How many of the newest versions stay.")
@click.option(
    "--tokens",
    is_flag=True,
    help="Also remove the kept tokens, from which the text can be rebuilt. `update` needs them.",
)
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
@json_option
def prune(store: str, keep: int, tokens: bool, dry_run: bool, as_json: bool) -> None:
    """Remove old versions, and data that nothing needs. The current version always stays."""
    from collections import Counter

    from covec.store.files import Store
    from covec.train.job import pruning

    removal = pruning.prune(Store(store), keep, tokens=tokens, dry_run=dry_run)
    if as_json:
        print_json({"versions": removal.versions, "data": removal.prefixes, "dry_run": dry_run})
        return
    kinds = Counter(prefix.partition("/")[0] for prefix in removal.prefixes)
    items = [f"version {number}" for number in removal.versions]
    items += [f"{total} folder(s) of {kind}" for kind, total in kinds.items()]
    click.echo(f"{'Would remove' if dry_run else 'Removed'} {', '.join(items) or 'nothing'}")


COMMANDS = [versions, sources, promote, prune]
