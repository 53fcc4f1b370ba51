"""The check before promotion: reasons why a candidate should not replace the current version."""

import logging
import math
from collections.abc import Sequence

from covec.contract.errors import BadInputError
from covec.evaluate import drift
from covec.evaluate.changes import MAX_LOST, items_of, measure_of, score_change
from covec.evaluate.testsets import TestSet, TwoColumnsError, read_test_set
from covec.model import Model
from covec.settings.declaring import Locations, locations
from covec.settings.reading import Layout
from covec.store.versions import Version

# A drop is tolerated up to _SLACK, plus two standard errors but at most _MAX_NOISE.
_SLACK = 0.01  # a large test set would otherwise detect the difference between two seeds
_SEQUENCE_SLACK = 0.03  # as a share of the score, since NDCG is often below 0.05
_MAX_NOISE = 0.3  # a tiny one would otherwise excuse anything

log = logging.getLogger(__name__)


def read_checks(paths: Locations, layout: Layout | None = None) -> list[TestSet]:
    """Test sets whole, so that a job carries them to a cluster that lacks the files."""
    checks = []
    for path in locations(paths):
        try:
            checks.append(read_test_set(path, layout or Layout()))
        except TwoColumnsError:
            raise BadInputError(
                f"{path} has two columns; --check takes analogies (four words a line) "
                "or rated pairs (two words or sentences, and a number)"
            ) from None
    return checks


def _test_objection(test: TestSet, candidate: Model, current: Model | None) -> str | None:
    measure, new = measure_of(test), items_of(candidate, test)
    if test["kind"] == "search" and not new.covered.any():
        return f"version {candidate.version} has none of its relevant documents; check their ids"
    if math.isnan(new.score(new.covered)):
        return (
            f"version {candidate.version} covers {new.covered.sum()} of its {len(new.values)} "
            f"items, which give no {measure}; check with a test set in the corpus's words"
        )
    if current is None:
        log.info("%s: %s %.3f", test["name"], measure, new.score(new.covered))
        return None
    found = score_change(test, items_of(current, test), new)
    if found.loses_too_much:
        return (
            f"version {candidate.version} lacks words for {found.lost} of the "
            f"{found.shared + found.lost} items that version {current.version} covers; "
            f"at most {MAX_LOST:.0%} may be lost"
        )
    if found.change is None:
        log.info(
            "%s: version %d covers too little of it to compare with", test["name"], current.version
        )
        return None
    slack = _SEQUENCE_SLACK * (found.old or 0) if test["kind"] == "sequences" else _SLACK
    allowed = slack + (_MAX_NOISE if found.error is None else min(2 * found.error, _MAX_NOISE))
    comparison = (
        f"{measure} {found.old:.3f} in version {current.version} and "
        f"{found.new:.3f} in version {candidate.version}, on {found.shared} items"
    )
    if -found.change > allowed:
        return f"{comparison}; noise explains a drop of at most {allowed:.3f}"
    log.info("%s: %s", test["name"], comparison)
    return None


def _drift_objection(candidate: Model, current: Model, max_drift: float) -> str | None:
    if candidate.dim != current.dim:
        return (
            f"version {candidate.version} has {candidate.dim} dimensions and version "
            f"{current.version} has {current.dim}, so no stored vector would apply (--max-drift)"
        )
    words = drift.frequent_shared_words(current, candidate)
    if not words:
        return f"versions {current.version} and {candidate.version} share no word (--max-drift)"
    moved = 1 - drift.cosines(current, candidate, words).mean()
    finding = f"drift from version {current.version} is {moved:.3g} over {len(words):,} words"
    if moved <= max_drift:
        log.info("%s", finding)
        return None
    finding += f", above --max-drift {max_drift:g}"
    if candidate.space != current.space:
        finding += "; the versions are in different spaces, and only `covec update` keeps a space"
    return finding


def objections(
    candidate: Version, current: Version | None, checks: Sequence[TestSet], max_drift: float | None
) -> list[str]:
    """One line for each reason not to promote the candidate."""
    new, old = Model(candidate), None if current is None else Model(current)
    reasons = [
        f"{test['name']}: {reason}"
        for test in checks
        if (reason := _test_objection(test, new, old))
    ]
    if old is not None and max_drift is not None:
        reasons += filter(None, [_drift_objection(new, old, max_drift)])
    return reasons
