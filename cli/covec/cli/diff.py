"""`covec diff`."""

import logging
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from covec.cli.explore import check_options
from covec.cli.output import json_option, print_json, print_table, require_html
from covec.settings.declaring import Chosen
from covec.settings.reading import Layout

if TYPE_CHECKING:
    from covec.evaluate.changes import ScoreChange
    from covec.evaluate.diff import Comparison

log = logging.getLogger(__name__)


def _print_changes(changes: "Comparison", titles: Mapping[str, str]) -> None:
    def named(words: list[str]) -> str:
        return ", ".join(titles.get(word, word) for word in words)

    rows: list[tuple[str, object]] = [
        (
            f"version {v['version']}",
            f"{v['words']:,} words, {v['dim']} dimensions, space {v['space']}",
        )
        for v in (changes["old"], changes["new"])
    ]
    for key, words in (("added", changes["added"]), ("gone", changes["gone"])):
        rows.append(
            (f"words {key}", f"{len(words):,}  {named(words[:8])}" + ", …" * (len(words) > 8))
        )
    print_table(
        [
            *rows,
            ("compared", f"the {changes['compared']:,} most frequent shared words"),
            ("mean cosine", changes["mean_cosine"]),
            ("drift", changes["drift"]),
            ("top-10 overlap among them", changes["neighbor_overlap"]),
            ("in the whole vocabulary", changes["neighbor_overlap_whole_vocabulary"]),
        ]
    )
    moved: list[tuple[object, ...]] = []
    for word in changes["moved"]:
        moved.append((named([word["word"]]), word["cosine"], "before", named(word["before"][:6])))
        moved.append(("", "", "after", named(word["after"][:6])))
    if moved:
        click.echo()
        print_table(moved, ("moved most", "cosine", "", "neighbours"))


def _print_scores(scores: list["ScoreChange"]) -> None:
    if scores:
        click.echo()
        print_table(
            [(s.name, s.shared, s.old, s.new, s.change, s.error, s.verdict) for s in scores],
            ("test set", "items", "old", "new", "change", "error", ""),
        )


@click.command()
@click.argument("store")
@click.argument("old", type=click.IntRange(1))
@click.argument("new", type=click.IntRange(1))
@click.option(
    "--top",
    type=click.IntRange(1),
    default=20_000,
    show_default=True,
    help="Compare this many of the most frequent shared words.",
)
@click.option(
    "-k", type=click.IntRange(0), default=10, show_default=True, help="Moved words to list."
)
@click.option(
    "--html",
    metavar="OUT.html",
    help="Also write one self-contained page, with the scores on the versions' own checks.",
)
@click.option("--labels", metavar="FILE", help="A table of ids and the titles to show for them.")
@check_options
@json_option
def diff(
    store: str,
    old: int,
    new: int,
    top: int,
    k: int,
    html: str | None,
    labels: str | None,
    check: tuple[str, ...],
    as_json: bool,
    **options: object,
) -> None:
    """Show what changed between two versions.

    Vectors are compared as a consumer sees them, with no alignment.
    """
    from covec.evaluate.changes import score_changes
    from covec.evaluate.diff import compare
    from covec.evaluate.report.comparison import render_comparison
    from covec.evaluate.review import read_checks_for, review, with_recorded_checks
    from covec.evaluate.verdicts import verdict_on
    from covec.formats.labels import labels_among, read_labels
    from covec.io.output import whole_file
    from covec.model.model import Model, vocabulary_of
    from covec.store.files import Store
    from covec.store.versions import open_version

    was, now = (open_version(Store(store), number) for number in (old, new))
    chosen = Chosen(options)
    tests = read_checks_for(now, check, chosen)
    titles = read_labels(labels, chosen.over(Layout())) if labels else {}
    if html is not None:
        require_html(html, "page")
        tests = with_recorded_checks(tests, was, now)
    before, after = Model(was), Model(now)
    changes, scores = compare(before, after, top, k), score_changes(before, after, tests)
    verdicts = {"old": verdict_on(was), "new": verdict_on(now)}
    for number, verdict in ((new, verdicts["new"]), (old, verdicts["old"])):
        if verdict.check == "rejected":
            log.warning("version %d was rejected: %s", number, verdict.reason)
    if not changes["same_space"]:
        log.warning(
            "the versions have different %s: vectors taken from version %d do not apply to "
            "version %d, and only their neighbours compare",
            *("spaces" if was.dim == now.dim else "dimensions", old, new),
        )
    if html is not None:
        found = review(before, after, changes, tests, scores)
        rendered = render_comparison(found, was, now, labels_among(titles, found.words))
        with whole_file(html) as file:
            file.write(rendered.page.encode())
        log.info("wrote the comparison to %s", html)
    if as_json:
        judged = {side: asdict(verdict) for side, verdict in verdicts.items()}
        print_json({**changes, "scores": list(map(asdict, scores)), "verdicts": judged})
    else:
        known = ChainMap(vocabulary_of(after).ids, vocabulary_of(before).ids)
        _print_changes(changes, labels_among(titles, known))
        _print_scores(scores)


COMMANDS = [diff]
