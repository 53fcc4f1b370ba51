"""How far vectors moved between two versions. They are compared as stored, without aligning."""

import numpy as np

from covec.evaluate.statistics import Floats
from covec.model import Model

TOP_WORDS = 20_000


def frequent_shared_words(old: Model, new: Model, top: int = TOP_WORDS) -> list[str]:
    # Without frequencies the order of the words stands in: vector files list the commonest first.
    known, words = set(old.words), new.words
    order = np.argsort(-new.counts, kind="stable").tolist()
    return [words[place] for place in order if words[place] in known][:top]


def cosines(old: Model, new: Model, words: list[str]) -> Floats:
    """The cosine between each word's old and new vector."""
    before, after = (model.lookup(words, unit=True).vectors for model in (old, new))
    agreement = np.einsum("ij,ij->i", before, after, dtype=np.float64)
    # Rounding must not make a vector that is unchanged, or zero in both, look moved.
    return np.where((before == after).all(axis=1), 1.0, agreement.clip(-1, 1))
