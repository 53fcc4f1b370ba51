"""`update` with the current vectors as a prior."""

import shutil

import numpy as np
import pytest

from corpora import topical_lines, write_text
from covec.contract.errors import BadInputError
from covec.formats import export, import_file
from covec.model import Model
from covec.store.counts import latest_counts_id
from covec.store.files import Store
from covec.store.tokens import KeptSource
from covec.train import train, update
from covec.train.prior.blending import align, domain_shares
from covec.train.prior.requests import for_its_size
from covec.train.request import Request


def topic_of_neighbours(model, word):
    """The commonest topic among them. Word wN is of topic N % 6."""
    hits = model.neighbors(word, 7, among=[f"w{n}" for n in range(20, 200)])
    return np.bincount([int(hit.word[1:]) % 6 for hit in hits]).argmax()


@pytest.fixture(scope="module")
def general(client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("general")
    train(write_text(folder / "general.txt", 1500), store=folder / "trained", dim=8, client=client)
    export(folder / "trained", folder / "vectors.txt", "glove")
    import_file(folder / "vectors.txt", folder / "imported", "glove")
    return folder


@pytest.fixture
def domain(tmp_path):
    """Text with fewer words, in which w120 of topic 0 and a new word are used in topic 1."""
    text = "\n".join(topical_lines(600, seed=1, words=100)) + "\n"
    path = tmp_path / "domain.txt"
    path.write_text(text.replace(" w7 ", " w120 ").replace(" w13 ", " novel "))
    return path


@pytest.fixture
def copy(general, store):
    return lambda name: Model.open(shutil.copytree(general / name, store))


@pytest.mark.parametrize("start", ["imported", "pruned", "trained"])
def test_words_move_as_the_new_text_uses_them(covec, client, store, copy, domain, start):
    before = copy("imported" if start == "imported" else "trained")
    if start == "pruned":
        covec("prune", store, "--keep", 1, "--tokens")
    latest, options = (
        latest_counts_id(Store(store)),
        {"prior_weight": 1} if start == "trained" else {},
    )
    after = update(domain, store=store, client=client, **options)

    assert (after.space, after.words) == (before.space, [*before.words, "novel"])
    absent = sorted(set(before.words) - set(domain.read_text().split()))
    assert len(absent) > 100
    np.testing.assert_array_equal(after.lookup(absent).vectors, before.lookup(absent).vectors)
    assert [topic_of_neighbours(model, "w120") for model in (before, after)] == [0, 1]
    assert topic_of_neighbours(after, "novel") == 1
    texts = [
        m.embed([" ".join(absent[:5])], pooling="weighted").vectors[0] for m in (before, after)
    ]
    assert np.dot(*texts) > 0.99
    assert latest_counts_id(Store(store)) == latest
    if start != "imported":
        assert after.counts[-1] == domain.read_text().count("novel")
        spelled = [model.lookup(["w1200"], spelling=True).vectors for model in (before, after)]
        np.testing.assert_array_equal(*spelled)


def test_text_counts_once_and_a_firmer_prior_moves_less(covec, client, store, copy, domain):
    before = copy("imported")

    def distance(model):
        return np.linalg.norm(model.vectors[: len(before)] - before.vectors)

    loose = update(domain, store=store, client=client)
    assert update(domain, store=store, client=client).version == 2
    with pytest.raises(BadInputError, match="first promote version 1"):
        update(domain, store=store, client=client, prior_weight=100)
    covec("promote", store, 1)
    firm = update(domain, store=store, client=client, prior_weight=100)
    assert 0 < distance(firm) < distance(loose) / 3

    few = ["w1 w2 w3 w4 w5 w6 w8 w9 w10 w11 other"] * 2 + ["w1 w3 w5 w9"] * 2
    again = update(few, store=store, client=client)
    assert again.info()["settings"]["prior"] == firm.info()["settings"]["prior"]
    assert again.words == [*firm.words, "other"]
    assert again.lookup(["w120"]).vectors.tolist() == firm.lookup(["w120"]).vectors.tolist()
    assert update(few, store=store, client=client).version == again.version
    export(store, store.with_name("small"), "covec", max_vocab=60)
    small = Model.open(store.with_name("small")).words
    assert len(small) == 60 and {*before.words[:10], "novel", "w120"} <= set(small)


def test_a_long_stream_is_not_counted_as_scarce_text():
    def window(tokens):
        stream = KeptSource(id="a", address="stdin:a", size=0, stamp="a", tokens=tokens)
        return for_its_size(Request(kept=[stream])).counting.window

    assert (window(1_000), window(10**9)) == (30, 10)


@pytest.mark.parametrize(
    ("corpus", "options", "message"),
    [
        (["w1 w2 w1 w2"], {}, "too few to adapt"),
        (None, {"drop": "a.txt"}, "--drop does not apply"),
        (None, {"prior_weight": 2}, "give the text"),
        (["w1 w2"], {"prior_weight": -1}, "--prior-weight must be"),
    ],
)
def test_what_cannot_adapt_is_refused(client, store, copy, corpus, options, message):
    copy("imported")
    with pytest.raises(BadInputError, match=message):
        update(corpus, store=store, client=client, **options)
    assert Model.open(store).version == 1


def test_a_word_stays_in_directions_that_the_text_does_not_span():
    rng = np.random.default_rng(0)
    prior = np.zeros((400, 3))
    prior[:, :2], prior[:, 2] = np.tile(rng.normal(size=(200, 2)), (2, 1)), np.repeat([4, 6], 200)
    domain = 0.1 * prior[:, :2] @ [[0.6, 0.8], [-0.8, 0.6]] + 3
    alignment = align(domain, prior, np.full(400, 9), None)
    moved = prior + alignment.moves(domain, prior)
    np.testing.assert_allclose(moved[:, 2], prior[:, 2])
    assert all(np.corrcoef(moved[:, axis], prior[:, axis])[0, 1] > 0.999 for axis in (0, 1))


def test_a_words_share_grows_with_evidence_beyond_general_text():
    shares = domain_shares(
        np.array([4, 36, 36, 4]), np.array([0, 0, 0, 8]), np.array([0, 0, 20, 0]), 1
    )
    assert shares.tolist() == [0.5, 0.9, 0.36, 0.25]
