"""Example words for a report or a page, when the user has named none."""

import numpy as np

from covec.model import Model
from covec.model.model import vocabulary_of


def example_words(model: Model, count: int) -> list[str]:
    """Words across the middle frequencies: the commonest are function words, the rarest noisy."""
    known = vocabulary_of(model).words
    by_frequency = [known[i] for i in np.argsort(-model.counts, kind="stable")[:20_000]]
    plain = [word for word in by_frequency if len(word) > 3 and word.isalpha()]
    words = plain if 4 * len(plain) > len(by_frequency) else by_frequency
    places = np.geomspace(max(1, len(words) / 50), max(1, len(words) / 3), count)
    return list(dict.fromkeys(words[int(place) - 1] for place in places))
