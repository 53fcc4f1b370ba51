"""Commands for other factorisations: of a version's scores, and of a store's counts."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from covec.cli.output import json_option, print_json

if TYPE_CHECKING:
    from covec.model import Model

_VECTORS = click.Choice(["word", "sum"])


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


def _add_baseline(
    method: str, summary: str, vectors: str, *own_options: Callable[[Any], Any]
) -> None:
    @click.option("--vectors", type=_VECTORS, help=f"Report W, or W + C.  [default: {vectors}]")
    @click.option("--seed", default=0, show_default=True)
    @json_option
    def command(as_json: bool, **options: Any) -> None:
        from covec.train.baselines import baseline

        given = {name: value for name, value in options.items() if value is not None}
        _print_published(baseline(method, **given), False, as_json)

    store = click.option("--store", required=True, help="A store that holds counts.")
    for option in reversed(
        [store, click.option("--dim", default=100, show_default=True), *own_options]
    ):
        command = option(command)
    baseline_group.command(method, help=summary)(command)


_add_baseline(
    "adagrad",
    "GloVe, by AdaGrad on the pairs that occurred.",
    "sum",
    click.option("--epochs", type=int, help="[default: 50]"),
    click.option("--x-max", type=float, help="The count that earns full weight.  [default: 100]"),
)
_add_baseline(
    "svd",
    "The truncated SVD of shifted positive PMI.",
    "word",
    click.option("--shift", type=float, help="k in max(PMI − log k, 0).  [default: 5]"),
    click.option("--alpha", type=float, help="Exponent of context frequencies.  [default: 1]"),
    click.option("--power", type=float, metavar="P", help="W = UΣ^P.  [default: 0]"),
)
_add_baseline(
    "sgns",
    "Skip-gram with negative sampling, by gensim, on the kept tokens.",
    "word",
    click.option("--epochs", type=int, help="[default: 5]"),
    click.option("--negative", type=int, help="Negative samples for each pair.  [default: 5]"),
    click.option("--sample", type=float, help="Thins frequent words; 0 is off.  [default: 0.001]"),
    click.option("--workers", type=int, help="Threads; only 1 repeats exactly.  [default: all]"),
)

COMMANDS: list[click.Command] = [regauge_command, baseline_group]
