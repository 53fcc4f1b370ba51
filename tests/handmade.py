"""Versions made from given arrays, for tests that need no training."""

import numpy as np

from covec.store.arrays import TEXT
from covec.store.files import Store
from covec.store.lease import writing
from covec.store.promotion import promote
from covec.store.versions import Description, drafting

WORDS_TOKENIZER = {"kind": "words", "keep_case": False, "phrases": []}


def publish(path, words, arrays, *, current=True, **description):
    store = Store(path)
    description = {"origin": "test", "tokenizer": WORDS_TOKENIZER, "vectors": "word", **description}
    with writing(store, "test"), drafting(store) as draft:
        draft.write("words", np.array(words, TEXT))
        for name, values in arrays.items():
            draft.write(name, values)
        version = draft.publish(Description(**description))
        if current:
            promote(version)
    return version


def random_arrays(size, dim, seed=0):
    rng = np.random.default_rng(seed)
    W, C = rng.standard_normal((2, size, dim), np.float32)
    b, b_context = rng.standard_normal((2, size), np.float32)
    counts = np.arange(size, 0, -1) * 5
    return {"vectors": W, "W": W, "C": C, "b": b, "b_context": b_context, "counts": counts}
