"""The vectors of given words."""

from typing import Any

import numpy as np

from covec.contract.answers import Lookup
from covec.contract.arguments import listed_keys
from covec.model import exact
from covec.model.cancellation import check_cancelled
from covec.model.tables import Tables
from covec.model.vocabulary import MISSING


def look_up(tables: Tables, words: list[Any], unit: bool, spelling: bool) -> Lookup:
    vocabulary, version, space = tables.vocabulary, tables.version.number, tables.reported.space
    speller = tables.spelling if spelling else None
    table = tables.cosine.points if unit else tables.vectors
    spelled = np.zeros(len(words), np.bool_)
    if (ids := vocabulary.match_as_typed(words)) is not None:
        return Lookup(table.take(ids, 0), ~spelled, spelled, words, version, space)
    words = listed_keys(words, "words")
    ids, keys = vocabulary.match(words)
    vectors, found = table.take(ids, 0), ids != MISSING
    for place in np.flatnonzero(~found).tolist():
        check_cancelled()
        vector = speller.vector(vocabulary.token(words[place])) if speller else None
        spelled[place] = vector is not None
        vectors[place] = 0 if vector is None else exact.unit(vector) if unit else vector
    return Lookup(vectors, found, spelled, keys, version, space)
