"""plan."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from covec.cli.flags import flags, together
from covec.cli.output import json_option, print_json, print_table, printable
from covec.settings.jobs import TrainSettings

if TYPE_CHECKING:
    from covec.train import Forecast


def _duration(seconds: float) -> str:
    unit, name = (3600, "h") if seconds >= 5400 else (60, "min") if seconds >= 120 else (1, "s")
    return f"{seconds / unit:,.{0 if seconds >= 10 * unit else 1}f} {name}"


def _rows(forecast: "Forecast") -> list[tuple[str, str]]:
    from covec.train.forecast.result import size_text

    def rounded(count: int) -> str:
        return (
            f"{count if forecast.sampled_tokens == forecast.tokens else float(f'{count:.3g}'):,.0f}"
        )

    limit, least = map(size_text, (forecast.memory_limit, forecast.least_worker_memory))
    free = "" if forecast.free_disk is None else f", of {size_text(forecast.free_disk)} free"
    return [
        ("tokens", f"{rounded(forecast.tokens)}, from a sample of {forecast.sampled_tokens:,}"),
        ("words", rounded(forecast.words)),
        ("cells", rounded(forecast.cells)),
        ("time", f"{_duration(forecast.seconds)} on {forecast.threads} thread(s)"),
        *((f"  {name}", _duration(seconds)) for name, seconds in forecast.stage_seconds.items()),
        (
            "worker memory",
            f"{size_text(forecast.worker_memory)} of {limit}; needs a limit of {least}",
        ),
        ("driver memory", size_text(forecast.driver_memory)),
        ("peak disk", size_text(forecast.peak_disk) + free),
        ("final disk", size_text(forecast.final_disk)),
    ]


@click.command()
@click.argument("corpus", nargs=-1)
@click.option("--store", metavar="STORE", help="Only to report the free space of its disk.")
@together(flags(TrainSettings), json_option)
def plan(corpus: tuple[str, ...], store: str | None, as_json: bool, **options: Any) -> None:
    """Estimate what `train` would need with the same flags, from a sample of CORPUS.

    Nothing is written, and no worker is started.
    """
    import covec.train

    forecast = covec.train.plan(covec.train.Files(corpus), store=store, **options)
    if as_json:
        print_json(asdict(forecast))
        return
    print_table(_rows(forecast))
    for warning in forecast.warnings:
        click.echo(f"Warning: {printable(warning)}", err=True)


COMMANDS = [plan]
