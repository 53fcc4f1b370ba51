"""The comparison of two versions as HTML, for a file and for the explorer alike."""

from collections.abc import Mapping
from dataclasses import dataclass

from covec.evaluate.report.rendering import render
from covec.evaluate.review import Review
from covec.evaluate.verdicts import verdict_on
from covec.store.versions import Version


@dataclass(frozen=True)
class Rendered:
    page: str  # self-contained
    section: str  # its content alone


def render_comparison(
    found: Review, old: Version, new: Version, labels: Mapping[str, str]
) -> Rendered:
    """The verdicts are read now: unlike the review, they change when a job ends."""
    # The intervals of all changes are drawn to one scale, which the widest fills.
    ends = (abs(score.change or 0) + 2 * (score.error or 0) for score in found.scores)
    values = {
        "found": found,
        "verdicts": {version.number: verdict_on(version) for version in (new, old)},
        "labels": {**found.titles, **labels},
        "reach": max([*ends, 0.01]),
    }
    return Rendered(
        render("comparison.html", **values), render("comparison-section.html", **values)
    )
