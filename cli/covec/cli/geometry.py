"""regauge and baseline: the commands for comparing coordinates and trainers."""

from typing import TYPE_CHECKING, Any

import click

from covec.cli.flags import flags
from covec.cli.output import json_option, print_json
from covec.settings.baselines import BASELINES
from covec.settings.training import VECTORS

if TYPE_CHECKING:
    from covec.model import Model

_VECTORS = click.Choice(VECTORS)


def _print_published(model: "Model", is_current: bool, as_json: bool) -> None:
    if as_json:
        record = {"version": model.version, "space": model.space, "words": len(model)}
        print_json({**record, "dim": model.dim, "current": is_current})
    else:
        state = "current" if is_current else "not promoted"
        click.echo(
            f"version {model.version}: {len(model):,} words, {model.dim} dimensions ({state})"
        )


@click.command("regauge")
@click.argument("target", metavar="STORE[@VERSION]")
@click.option("--canonical", is_flag=True, help="Centre and balance W and C. The default.")
@click.option("--power", type=float, metavar="P", help="Centre, then take W = UΣ^P; 0 to 1.")
@click.option("--random", type=float, metavar="CONDITION", help="A random change of basis.")
@click.option("--seed", default=0, show_default=True, help="For --random.")
@click.option("--affine", metavar="FILE", help='JSON with any of "A", "t", "s" and "beta".')
@click.option("--vectors", type=_VECTORS, help="Report W, or W + C.  [default: as before]")
@click.option("--no-promote", is_flag=True, help="Publish without making it current.")
@json_option
def regauge_command(
    target: str, canonical: bool, no_promote: bool, as_json: bool, **options: Any
) -> None:
    """Publish a version with the same scores in other coordinates."""
    from covec.model.regauge import regauge

    if canonical + sum(options[name] is not None for name in ("power", "random", "affine")) > 1:
        raise click.UsageError("give only one of --canonical, --power, --random and --affine")
    _print_published(regauge(target, promote=not no_promote, **options), not no_promote, as_json)


@click.group("baseline")
def baseline_group() -> None:
    """Fit another trainer to the store's counts, to compare.

    Each runs in memory on this machine, and publishes a version without making it current.
    """


def _add_baseline(method: str) -> None:
    @baseline_group.command(method, help=BASELINES[method].__doc__)
    @click.option("--store", required=True, help="A store that holds counts.")
    @flags(BASELINES[method])
    @json_option
    def command(as_json: bool, **options: Any) -> None:
        from covec.train.baselines import baseline

        _print_published(baseline(method, **options), False, as_json)


for _method in BASELINES:
    _add_baseline(_method)

COMMANDS: list[click.Command] = [regauge_command, baseline_group]
