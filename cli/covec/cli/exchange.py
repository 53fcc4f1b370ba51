"""Commands that move files between covec and other tools."""

import click


@click.command("export")
@click.argument("target", metavar="STORE[@VERSION]")
@click.argument("out")
@click.option("--format", type=click.Choice(["npz"]), required=True)
@click.option("--vectors", type=click.Choice(["word", "sum"]))
def export_command(target: str, out: str, format: str, vectors: str | None) -> None:
    """Write a version in another tool's format."""
    from covec.formats.destination import whole_file
    from covec.formats.npz import write_npz
    from covec.formats.outgoing import Outgoing
    from covec.store.versions import open_target

    outgoing = Outgoing(open_target(target), vectors)
    with whole_file(out) as file:
        write_npz(file, outgoing)


COMMANDS: list[click.Command] = [export_command]
