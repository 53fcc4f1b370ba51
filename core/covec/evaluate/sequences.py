"""Recommendations, measured on sequences or an event log.

For the next item, each sequence's last is predicted from the rest and ranked among all items. For
later items, a group's events before a time give one list, which its events from then on judge.
"""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NotRequired, cast

import numpy as np

from covec.contract.answers import Prediction
from covec.contract.errors import BadInputError
from covec.contract.histories import History, WeightedHistory
from covec.evaluate.items import ItemScores
from covec.evaluate.leaks import Event, warn_of_leak
from covec.evaluate.statistics import Floats, Score, accuracy
from covec.evaluate.testsets import TestSet
from covec.io.addresses import shown
from covec.io.rows import find_inputs
from covec.model.exact import Ids
from covec.model.model import Model, next_item_ranks, version_of
from covec.model.predicting import CUTOFF, Ranks
from covec.settings.declaring import Chosen, Location, Locations, locations
from covec.settings.events import Events, Holdout
from covec.settings.reading import Reading
from covec.store.versions import Version

_CHECKED_SEQUENCES = 50_000
_LISTS_AT_ONCE = 4096


class SequenceSet(TestSet):
    """The other keys have a value for each row. A job's checks go without them."""

    weights: NotRequired[list[list[float]]]
    splits: NotRequired[list[int]]  # for later items: how many of a row's are its history
    targets: NotRequired[list[Event]]  # the first event that is asked for


def read_sequences(path: Location, chosen: Chosen, usual: Events | None) -> SequenceSet:
    """A sequence a line or row, or an event log. A table is a log if the model's corpus was."""
    from covec.events.histories import events_of, read_histories

    (name,) = locations(path)
    files, holdout = find_inputs([name]), chosen.over(Holdout())
    events, is_later = events_of(files, chosen, usual), holdout.horizon == "later"
    if holdout.after is not None and events.order_by is None:
        raise BadInputError("--after needs an event log with times; give --group-by and --order-by")
    events = replace(events, session_gap=None) if is_later else events
    test = SequenceSet(name=shown(name), kind="sequences", rows=[])
    for session in read_histories(files, chosen.over(Reading()), events, holdout.after):
        split = session.earlier if is_later else len(session.items) - 1
        if 0 < split < len(session.items) and split >= session.earlier:
            test["rows"].append(session.items)
            if session.weights:
                test.setdefault("weights", []).append(session.weights)
            if is_later:
                test.setdefault("splits", []).append(split)
            if events.is_log:
                time = session.times[split] if session.times else None
                test.setdefault("targets", []).append(
                    Event(session.group, session.items[split], time)
                )
    if not test["rows"] and holdout.after is not None:
        lacking = "group with events before and" if is_later else "sequence of two items that ends"
        raise BadInputError(f"{shown(name)} has no {lacking} from --after {holdout.after} on")
    if not test["rows"]:
        raise BadInputError(
            f"{shown(name)} has no sequence of two or more items; "
            "write one a line with spaces between its items, or give --group-by for an event log"
        )
    return test


def read_sequence_sets(paths: Locations, chosen: Chosen, version: Version) -> list[TestSet]:
    """A log's columns are those that the version was trained on, unless others are chosen."""
    counts = version.find_counts() if (names := locations(paths)) else None
    if not names and chosen.over(Holdout()).after is not None:
        raise BadInputError("--after applies to --sequences; name the log with it")
    usual = counts.method.events if counts and counts.method else None
    return [read_sequences(name, chosen, usual) for name in names]


def read_sequence_check(path: Location, reading: Reading, events: Events | None) -> TestSet:
    """An even sample, since a job carries its checks in its request."""
    test = read_sequences(path, Chosen(vars(reading)), events)
    rows = test["rows"][:: -(-len(test["rows"]) // _CHECKED_SEQUENCES)]
    return TestSet(name=test["name"], kind="sequences", rows=rows)


def histories_of(test: TestSet) -> list[WeightedHistory]:
    """What is known of each row when its last item, or its later ones, are predicted."""
    rows, own = test["rows"], cast(SequenceSet, test)
    splits, weights = own.get("splits") or [-1] * len(rows), own.get("weights")
    return [
        WeightedHistory(row[:split], weights[at][:split] if weights else None)
        for at, (row, split) in enumerate(zip(rows, splits, strict=True))
    ]


def _as_given(history: WeightedHistory) -> list[Any]:
    items, weights, _ = history
    return list(zip(items, weights, strict=True)) if weights else items


def _ranks(model: Model, test: TestSet, keep_seen: bool) -> Ranks:
    rows = zip(histories_of(test), test["rows"], strict=True)
    sequences = [[*_as_given(history), row[-1]] for history, row in rows]
    return next_item_ranks(model, sequences, keep_seen=keep_seen)


def _rank_gains(ranks: Ids) -> dict[str, Floats]:
    is_hit, ranks = (ranks > 0) & (ranks <= CUTOFF), np.where(ranks > 0, ranks, np.inf)
    return {"hit_rate": is_hit * 1.0, "ndcg": is_hit / np.log2(ranks + 1), "mrr": 1 / ranks}


def _coverage(model: Model, listed: int) -> Score:
    return Score(score=listed / len(model), error=None, covered=listed, total=len(model))


def _score_next(model: Model, test: TestSet, keep_seen: bool) -> dict[str, Score]:
    ranks, measures = _ranks(model, test, keep_seen), {}
    for prefix, own in (
        ("", ranks.predicted),
        ("popular_", ranks.popular),
        ("recent_", ranks.recent),
    ):
        if own is None:
            continue
        for name, gains in _rank_gains(own).items():
            measures[prefix + name] = accuracy(gains)
            measures[prefix + name]["covered"] = int(np.count_nonzero(own))
    return {**measures, "coverage": _coverage(model, ranks.listed)}


def _list_gains(lists: Sequence[list[str]], wanted: Sequence[set[str]]) -> dict[str, Floats]:
    """NaN for a row that wants nothing."""
    is_hit = np.zeros((len(lists), CUTOFF))
    for row, items, own in zip(is_hit, lists, wanted, strict=True):
        row[: len(items)] = [item in own for item in items]
    sizes, discounts = np.array(list(map(len, wanted))), 1 / np.log2(np.arange(CUTOFF) + 2)
    is_hit[sizes == 0] = np.nan
    return {
        "precision": is_hit.mean(axis=1),
        "recall": is_hit.sum(axis=1) / np.maximum(sizes, 1),
        "ndcg": is_hit @ discounts / np.cumsum(discounts)[np.minimum(sizes, CUTOFF) - 1],
    }


def _later_lists(
    model: Model, histories: Sequence[History], hidden: Sequence[list[str]]
) -> list[list[str]]:
    lists = []
    for start in range(0, len(histories), _LISTS_AT_ONCE):
        span = slice(start, start + _LISTS_AT_ONCE)
        found = model.predict_batch(
            histories[span],
            CUTOFF,
            horizon="later",
            keep_seen=True,
            excludes=hidden[span],
            exact=True,
        )
        lists += [[hit.word for hit in hits] for hits in cast(list[Prediction], found)]
    return lists


def _first_unseen(items: Iterable[str], seen: set[str]) -> list[str]:
    return list(itertools.islice((item for item in items if item not in seen), CUTOFF))


def _later_gains(model: Model, test: TestSet, keep_seen: bool) -> tuple[dict[str, Floats], int]:
    """With the baselines', and the number of distinct items that the model listed."""
    known = histories_of(test)
    hidden = [[] if keep_seen else each.items for each in known]
    wanted = [
        set(row[len(each.items) :]).difference(seen)
        for row, each, seen in zip(test["rows"], known, hidden, strict=True)
    ]
    words = model.words  # the commonest come first
    lists = {
        "": _later_lists(model, list(map(_as_given, known)), hidden),
        "popular_": [_first_unseen(words, set(seen)) for seen in hidden],
    }
    if "recent_counts" in version_of(model).arrays:
        lists["recent_"] = _later_lists(model, [[]] * len(known), hidden)
    gains = {
        prefix + name: values
        for prefix, own in lists.items()
        for name, values in _list_gains(own, wanted).items()
    }
    return gains, len(set().union(*lists[""]))


def sequence_items(model: Model, test: TestSet) -> ItemScores:
    """Each sequence's NDCG. An item that the model lacks is a miss, unless it lacks them all."""
    if "splits" in test:
        return ItemScores(_later_gains(model, test, keep_seen=False)[0]["ndcg"])
    ranks = _ranks(model, test, keep_seen=False).predicted
    return ItemScores(_rank_gains(ranks)["ndcg"] if ranks.any() else np.full(len(ranks), np.nan))


def score_sequences(model: Model, test: TestSet, keep_seen: bool) -> tuple[Score, dict[str, Score]]:
    """The hit rate or, for later items, the precision; and all the measures."""
    warn_of_leak(version_of(model), test["name"], cast(SequenceSet, test).get("targets", []))
    if "splits" not in test:
        measures = _score_next(model, test, keep_seen)
        return measures["hit_rate"], measures
    gains, listed = _later_gains(model, test, keep_seen)
    measures = {name: accuracy(values) for name, values in gains.items()}
    return measures["precision"], {**measures, "coverage": _coverage(model, listed)}
