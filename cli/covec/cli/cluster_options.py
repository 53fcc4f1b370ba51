"""The options that say where a job runs, and how its outcome is printed."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from covec.cli.output import json_option, print_json, printable

if TYPE_CHECKING:
    from covec.train import Job

Decorator = Callable[[Any], Any]


def together(*options: Decorator) -> Decorator:
    def add(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return add


cluster_options = together(
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's cluster."),
    click.option(
        "--workers",
        type=int,
        help="Run on this many local worker processes.  [default: a thread for each core]",
    ),
    click.option("--memory-limit", metavar="SIZE", help="For each local worker, such as 2GB."),
    click.option("--detach", is_flag=True, help="Print the job's id and leave it to the cluster."),
    json_option,
)


def print_outcome(job: "Job", store: str, *, detach: bool, as_json: bool) -> None:
    from dataclasses import asdict

    if detach:
        print_json(asdict(job.status())) if as_json else click.echo(job.id)
        return
    model = job.wait()
    if as_json:
        print_json(asdict(job.status()))
    elif model is None:
        click.echo(f"Counted into {printable(store)}")
    else:
        size = f"{len(model):,} words, {model.dim} dimensions"
        click.echo(f"Published {printable(store)}@{model.version}: {size}, space {model.space}")
