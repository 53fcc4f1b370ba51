"""Moving one stage at a time: counts out of a counted store, and training on imported ones."""

import numpy as np
import pytest

from covec.formats import export, import_file
from covec.formats.cooccurrence import RECORD
from covec.store.versions import open_target
from covec.train import count, train


def test_a_counted_store_exports_as_stanfords_tools_would(tmp_path, store, saved):
    corpus = saved("b <unk> <unk>\né a", "corpus.txt")
    count([str(corpus)], store=store, tokenizer="whitespace", min_count=1, window=2)
    export(store, tmp_path / "vocab", "vocab")
    export(store, tmp_path / "cells", "cooccurrence")
    # Ties go by signed bytes, and a word beside itself gets both halves of the pair.
    assert (tmp_path / "vocab").read_text("utf-8") == "<unk> 2\né 1\na 1\nb 1\n"
    cells = [(1, 1, 2), (1, 4, 1.5), (2, 3, 1), (3, 2, 1), (4, 1, 1.5)]
    assert np.fromfile(tmp_path / "cells", RECORD).tolist() == cells


@pytest.mark.parametrize("symmetric", [True, False])
def test_training_on_imported_counts_recovers_their_logarithms(store, saved, symmetric):
    rng = np.random.default_rng(0)
    W, C = rng.normal(0, 0.6, (2, 30, 3))
    logs = 4 + W @ (W if symmetric else C).T
    records = np.array([(i + 1, j + 1, np.exp(x)) for (i, j), x in np.ndenumerate(logs)], RECORD)
    vocab = saved("".join(f"w{n} {99 - n}\n" for n in range(31)), "vocab")  # the last has no pairs
    imported = import_file(saved(rng.permutation(records)), store, "cooccurrence", vocab=vocab)
    assert imported["symmetric"] == symmetric

    train(store=store, dim=3, objective="glove", ridge=0.001, sweeps=12, tolerance=0)
    fitted = open_target(store).read
    scores = fitted("W") @ fitted("C").T + fitted("b")[:, None] + fitted("b_context")
    np.testing.assert_allclose(scores, logs, atol=0.02)
