from collections import Counter

import numpy as np
import pytest

from corpora import bits, topical_lines
from covec.model import Model
from covec.model.exact import unit
from covec.model.spelling import ngrams_of
from covec.store.arrays import TEXT, read_array, write_array
from covec.store.files import Store
from covec.store.versions import open_target
from covec.train import train, update
from covec.train.features import spelling
from covec.train.features.ngrams import choose_ngrams, look_up

STEMS = ["walk", "paint", "cook", "hunt", "plant", "sing", "climb", "print"]
ENDINGS = ["", "s", "ed", "ing", "er", "ers", "able"]
NAMES = ["Walkden", "Paintsville", "Cookstown", "Huntly", "Plantagenet", "Singapore"]
CODES = [f"walk{n}" for n in range(6)]
DIM = 20
FULL = 2.25 * (DIM / 100) ** 0.3


def prose(lines=400, seed=0):
    """A line is about one stem. Names and codes go with other stems than they look like."""
    rng = np.random.default_rng(seed)
    for topic in rng.integers(len(STEMS), size=lines):
        stems = [STEMS[topic]] * 9 + rng.choice(STEMS, 3).tolist()
        words = [stem + rng.choice(ENDINGS) for stem in stems]
        words += [NAMES[(topic + 1) % 6], CODES[topic % 6]]
        yield " ".join(rng.permutation(words))


@pytest.fixture(scope="module")
def quick(client):
    return {"client": client, "dim": DIM, "ridge": 1, "sweeps": 2}


@pytest.fixture(scope="module")
def default(quick, tmp_path_factory):
    store = tmp_path_factory.mktemp("spelling") / "default.covec"
    train(prose(), store=store, **quick)
    return open_target(store)


def blend_in(model):
    return model.info()["settings"]["blend"]


def regression(version, sample_weights, fitted):
    """A, and the G that the first words give, straight from the definitions."""
    own = [set(ngrams_of(word)) for word in version.read("words").tolist()]
    ngrams = version.read("ngrams").tolist()
    assert set(ngrams) == {g for g in set().union(*own) if sum(g in w for w in own[:fitted]) >= 5}
    A = np.array([[ngram in each for ngram in ngrams] for each in own], float)
    A /= np.maximum(np.linalg.norm(A, axis=1, keepdims=True), 1)
    weighed = (A.T * sample_weights)[:, :fitted]
    normal = weighed @ A[:fitted] + 0.4 * np.eye(len(ngrams))
    return A, np.linalg.solve(normal, weighed @ unit(version.read("W"))[:fitted])


def test_each_kind_of_word_takes_its_share_of_the_regression(quick, store, monkeypatch):
    fitted = 30  # of 68 words, so that two more spans only take its n-grams
    monkeypatch.setattr(spelling, "_SPAN_WORDS", fitted)
    monkeypatch.setattr(spelling, "_STEPS", 40)
    model = train(prose(), store=store, **quick)
    version, names = open_target(store), {name.lower() for name in NAMES}
    shares = np.array([0 if w in CODES else 0.1 if w in names else 1 for w in model.words])
    sample_weights = (1 + 2 * shares) / 3 * np.sqrt(np.minimum(model.counts / 100, 1))
    A, G = regression(version, sample_weights, fitted)
    np.testing.assert_allclose(version.read("ngram_vectors"), G, atol=2e-3)
    expected = unit(version.read("W")) + FULL * shares[:, None] * (A @ G)
    np.testing.assert_allclose(model.vectors, expected, atol=5e-3)


def test_the_factors_and_their_answers_are_those_of_plain_vectors(default, quick, store):
    plain, spelled = train(prose(), store=store, subwords=False, **quick), Model(default)
    assert all(bits(store)[name] == default.arrays[name].hash for name in ("W", "C", "b"))
    np.testing.assert_array_equal(plain.vectors, default.read("W"))
    asked = "walk", "walked", "cook"
    answers = [list(model.analogy(*asked, method="gauge-free")) for model in (plain, spelled)]
    assert answers[0] == answers[1]
    assert spelled.similarity(*CODES[:2]) == pytest.approx(plain.similarity(*CODES[:2]), abs=1e-6)
    assert spelled.neighbors("cookish", k=1, spelling=True)[0].word.startswith("cook")


def test_a_weight_scales_the_default(default, quick, store):
    train(prose(), store=store, subwords=True, **quick)
    assert bits(store)["vectors"] == default.arrays["vectors"].hash
    halved, U = train(store=store, subwords=0.5, **quick), unit(default.read("W"))
    np.testing.assert_allclose(halved.vectors - U, (default.read("vectors") - U) / 2, atol=5e-3)


def in_runes(line):
    return line.lower().translate({ord("a") + n: 0x16A0 + n for n in range(26)})


@pytest.mark.parametrize("written", [str.lower, str.upper, in_runes])
def test_where_capitals_tell_nothing_every_word_takes_a_middling_weight(quick, store, written):
    blend = blend_in(train(map(written, prose()), store=store, **quick))
    middling = pytest.approx(0.4 * FULL, abs=0.01)
    assert blend == {"word": middling, "name": middling, "caseless": middling, "code": 0}


def test_codes_of_random_letters_keep_their_vectors(quick, store):
    rng = np.random.default_rng(0)
    codes = ["".join(rng.choice(list("abcde"), 6)) for _ in range(300)]
    lines = (" ".join(codes[int(w[1:])] for w in line.split()) for line in topical_lines(400))
    model = train(lines, store=store, **quick)
    assert np.vecdot(unit(model.vectors), unit(open_target(store).read("W"))).min() > 0.99


@pytest.mark.parametrize("options", [{}, {"tokenizer": "whitespace"}, {"kind": "sequences"}])
def test_tokens_that_come_as_they_are_get_spelling_only_on_request(quick, store, options):
    rows = prose() if options else (line.split() for line in prose())
    assert not train(rows, store=store, **quick, **options).info()["spelling"]
    if not options:
        assert blend_in(train(store=store, subwords=True, **quick))["code"] > 0


@pytest.mark.parametrize("subwords", [None, False])
def test_an_update_keeps_its_parents_choice_and_blend(quick, client, store, subwords):
    old = train(prose(), store=store, subwords=subwords, **quick | {"dim": 7, "sweeps": 4})
    new = update(map(str.lower, prose(200, seed=1)), store=store, client=client, sweeps=2)
    assert new.info()["spelling"] == (subwords is None)
    assert new.info()["settings"].get("blend") == old.info()["settings"].get("blend")
    assert np.vecdot(*(m.lookup(old.words, unit=True).vectors for m in (old, new))).mean() > 0.97


def test_an_inferred_name_takes_less_spelling_than_an_inferred_word(default):
    model = Model(default)
    spelled = model.lookup(["cookish"], unit=True, spelling=True).vectors[0]
    word, name = (
        unit(model.infer("cookish", [f"hunt hunted {written} hunter"] * 20).vector) @ spelled
        for written in ("cookish", "Cookish")
    )
    assert word > name + 0.2


def test_with_no_common_ngram_the_vectors_are_of_length_one(client, store):
    lines = [" ".join(chr(0x4E00 + int(w[1:])) for w in line.split()) for line in topical_lines(99)]
    model = train(iter(lines), store=store, client=client, dim=4, sweeps=2)
    np.testing.assert_allclose(np.linalg.norm(model.vectors, axis=1), 1, rtol=1e-5)
    assert not model.lookup(["zzz"], spelling=True).spelled.any()


def test_ngrams_are_those_that_a_query_slices_from_any_characters(store):
    rng, opened = np.random.default_rng(0), Store(store)
    letters = ["a", "<", ">", "\0", "é", "\U0010ffff", "中", "𠮷"]
    words = ["".join(letters[at] for at in rng.integers(8, size=n % 12)) for n in range(3000)]
    words += ["a" * n for n in range(5, 12)]
    listed = write_array(opened, "scratch/words", np.array(words, TEXT))
    common = choose_ngrams(opened, "scratch", listed, (1000, len(words)), True)
    ngrams = common.spelled_out(opened).tolist()
    having = Counter(ngram for word in words[1000:] for ngram in ngrams_of(word))
    assert sorted(ngrams) == sorted(ngram for ngram in having if having[ngram] >= 5)
    assert {len(ngram) for ngram in ngrams} == {1, 3, 4, 5, 6}

    ordered = [words[1000 + at] for at in read_array(opened, common.order)]
    others = look_up(opened, "scratch", listed, (0, 1000), common)
    for own, rows in ((ordered, common.rows), (words[:1000], others)):
        indptr, ids, _ = rows.read(opened)
        found = [sorted(ngrams[at] for at in row) for row in np.split(ids, indptr[1:-1])]
        assert found == [sorted(g for g in ngrams_of(word) if having[g] >= 5) for word in own]
