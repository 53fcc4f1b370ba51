"""What a version of sequences holds for `predict`, beside its factors.

    follower_ids        int32 (V, K)     the items that most often came after each one; -1 pads
    follower_scores     float16 (V, K)   log(1 + their count)
    recent_counts       float32 (V,)     optional: each item's events, fading with their age

With a catalogue, its items that have no vector of their own come last in every array, with a
count of 0, and there are these too:

    in_catalog          bool (V,)
    titles              text (V,)        optional
    attributes          text (A,)        a column, a tab and a value; the commonest first
    attribute_starts    int64 (V + 1,)   with the next, each item's attributes as CSR
    attribute_ids       int32
    rare_contexts       float32 (R, d)   what `predict` uses in place of the last R rows of C
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from covec.contract.answers import Horizon
from covec.settings.declaring import added
from covec.settings.events import CatalogLayout
from covec.store.records import from_json
from covec.store.versions import Version

SCORING = "scoring"  # the key of `ItemScoring` among a version's settings

LOG_ARRAYS = ("follower_ids", "follower_scores", "recent_counts")
CATALOG_ARRAYS = ("in_catalog", "titles", "attributes", "attribute_starts", "attribute_ids")


@dataclass(frozen=True)
class ScoreWeights:
    """Of the terms in `covec.model.items.scoring`. The factors' own weight is 1."""

    prior: float = 1.0
    popularity: float = 0.0
    recent: float = 0.0
    followers: float = 0.0
    likeness: float = 0.0
    is_tuned: bool = False  # on the store's own latest events


@dataclass(frozen=True)
class CatalogColumns:
    values: tuple[str, ...]  # whose cells are attributes, such as a brand
    texts: tuple[str, ...]  # whose words are attributes, such as a title
    source: str  # a digest of its files and of how they were read
    # As the user chose them, for reading the next catalogue alike.
    layout: CatalogLayout | None = added(None)
    header: str | None = added(None)


@dataclass(frozen=True)
class ItemScoring:
    next: ScoreWeights
    later: ScoreWeights
    catalog: CatalogColumns | None = None
    half_life: str | None = None  # as the user chose it, if they did
    tunes: bool = True  # whether an update should

    def weights(self, horizon: Horizon) -> ScoreWeights:
        return self.later if horizon == "later" else self.next


def scoring_of(version: Version) -> ItemScoring | None:
    """None for text, and for sequences that were trained by a release before 0.2."""
    stored = version.description.settings.get(SCORING)
    return None if stored is None else from_json(stored, ItemScoring, f"version {version.number}")


def first_rows(chunks: Iterable[NDArray[Any]], count: int) -> Iterator[NDArray[Any]]:
    for rows in chunks:
        yield rows[:count]
        if (count := count - len(rows)) <= 0:
            return
