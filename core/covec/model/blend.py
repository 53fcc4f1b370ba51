"""How much of its spelling a word takes. Training and inference both weigh it here."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covec.model.exact import Matrix
from covec.settings.declaring import added
from covec.store.records import from_json
from covec.store.versions import Version
from covec.text.segmentation import ideographs

BLEND = "blend"  # its key among a version's settings


@dataclass(frozen=True)
class Blend:
    """β in U + β·AG, by the kind of word. It is fixed for a space."""

    word: float  # never capitalised
    name: float  # always capitalised
    caseless: float  # in a script without case
    code: float  # with a digit in it
    ideographic: float | None = added(None)  # with a Chinese character, where those are n-grams

    def weights(self, words: NDArray[Any], capitals: Matrix | None) -> Matrix:
        """`capitals` is the share of each word's uses that start with one, if that is known."""
        weights = np.full(len(words), self.caseless, np.float32)
        if capitals is not None:
            initials, places = np.unique(words.astype("U1"), return_inverse=True)
            cased = np.array([each.lower() != each.upper() for each in initials.tolist()])[places]
            weights[cased] = self.word + (self.name - self.word) * capitals[cased]
        if self.ideographic is not None:
            weights[[bool(ideographs(word)) for word in words.tolist()]] = self.ideographic
        mixed = np.flatnonzero(~np.strings.isalpha(words))
        weights[mixed[[any(map(str.isdigit, word)) for word in words[mixed]]]] = self.code
        return weights


def blend_of(version: Version) -> Blend | None:
    """None without spelling, and where every word took the same weight, that of `subwords`."""
    stored = version.description.settings.get(BLEND)
    return stored and from_json(stored, Blend, f"version {version.number}")
