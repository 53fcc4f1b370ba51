"""How a job's outcome is printed."""

from typing import TYPE_CHECKING

import click

from covec.cli.output import print_json, printable

if TYPE_CHECKING:
    from covec.train import Job


def print_outcome(job: "Job", store: str, *, detach: bool, as_json: bool) -> None:
    from dataclasses import asdict

    from covec.model.model import version_of
    from covec.store.documents import document_count, has_documents

    if detach:
        print_json(asdict(job.status())) if as_json else click.echo(job.id)
        return
    model = job.wait()
    if as_json:
        print_json(asdict(job.status()))
    elif model is None:
        click.echo(f"Counted into {printable(store)}")
    else:
        version = version_of(model)
        held = f"{document_count(version):,} documents" if has_documents(version) else ""
        size = f"{held or f'{len(model):,} words'}, {model.dim} dimensions"
        click.echo(f"Published {printable(store)}@{model.version}: {size}, space {model.space}")
