"""A language without spaces: covec on the raw text, beside peers that get its tokens.

    python benchmarks/languages.py zh.txt --tests eval/chinese --work /tmp/zh

`--tests` holds analogy files (*.txt) and stsb-dev.csv. Each model is kept in the work folder and
trained only once, so `--trainers` can add the slow peers later.
"""

import argparse
import csv
import re
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from covec.evaluate.statistics import spearman
from covec.model import Model
from harness import COVEC, PYTHON, measure, print_table

GENSIM = """import sys, gensim.models
name, tokens, out, epochs, threads = sys.argv[1:]
model = getattr(gensim.models, name)(
    corpus_file=tokens, sg=1, epochs=int(epochs), vector_size=100, window=10, min_count=5,
    sample=1e-4, workers=int(threads))
model.wv.save_word2vec_format(out, binary=True)"""
PEERS = {"skip-gram": "Word2Vec", "fasttext": "FastText"}
TRAINERS = ["raw", "segmented", *PEERS]


def trained(name, options):
    store, tokens = options.work / f"{name}.covec", options.work / "tokens.txt"
    if store.exists():
        return Model.open(store)
    if name != "raw" and not tokens.exists():
        measure(*COVEC, "tokenize", options.corpus, stdout=tokens)
    if name in PEERS:
        vectors = store.with_suffix(".bin")
        arguments = PEERS[name], tokens, vectors, options.epochs, options.threads
        run = measure(*PYTHON, "-c", GENSIM, *arguments)
        measure(*COVEC, "import", vectors, "--store", store, "--format", "word2vec-binary")
    else:
        corpus = options.corpus if name == "raw" else tokens
        run = measure(*COVEC, "train", corpus, "--store", store)
    print(f"{name}: {run.seconds:.0f} s, {run.cpu_seconds:.0f} CPU s", flush=True)
    return Model.open(store)


def right_answers(model, path):
    """By 3CosAdd over the whole vocabulary. A question with an unknown word is answered wrongly."""
    ids = {word: at for at, word in enumerate(model.words)}
    questions = [line.split() for line in path.read_text(encoding="utf-8").splitlines()]
    known = np.array([[ids[w] for w in each] for each in questions if ids.keys() >= set(each)])
    units, right = model.vectors / np.linalg.norm(model.vectors, axis=1, keepdims=True), 0
    for start in range(0, len(known), 500):
        asked = known[start : start + 500]
        scores = (units[asked[:, 1]] - units[asked[:, 0]] + units[asked[:, 2]]) @ units.T
        np.put_along_axis(scores, asked[:, :3], -np.inf, axis=1)
        right += int((scores.argmax(axis=1) == asked[:, 3]).sum())
    return f"{right:,} of {len(questions):,}"


def search_texts(corpus):
    """Pairs of a paragraph's second sentence and the rest of it, which the sentence has to find."""
    with open(corpus, encoding="utf-8") as lines:
        long = [
            re.split("。", line) for line in lines.readlines(8_000_000) if 120 < len(line) < 400
        ]
    asked = [(s[1], "。".join(s[:1] + s[2:])) for s in long if len(s) > 3 and len(s[1]) > 10]
    return [text for pair in asked[::5][:2000] for text in pair]


def text_scores(unit_rows, pairs, searched):
    ratings = np.array([float(rating) for *_, rating in pairs])
    rows = unit_rows([text for pair in pairs for text in pair[:2]])
    cosines = (rows[0::2] * rows[1::2]).sum(axis=1)
    parts = slice(None), slice(0, None, 2), slice(1, None, 2)
    figures = [spearman(cosines[part], ratings[part]) for part in parts]
    rows = unit_rows(searched)
    scores = rows[0::2] @ rows[1::2].T
    figures.append(np.mean(1 / (scores >= scores.diagonal()[:, None]).sum(axis=1)))
    return [f"{figure:.3f}" for figure in figures]


def characters(texts):
    return TfidfVectorizer(analyzer="char", dtype=np.float32).fit_transform(texts).toarray()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="one plain text file")
    parser.add_argument("--tests", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--trainers", nargs="+", default=TRAINERS, choices=TRAINERS)
    parser.add_argument("--epochs", type=int, default=5, help="of the peers")
    parser.add_argument("--threads", type=int, default=1, help="of the peers")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    with (options.tests / "stsb-dev.csv").open(encoding="utf-8", newline="") as file:
        pairs = list(csv.reader(file))
    analogies, searched = sorted(options.tests.glob("*.txt")), search_texts(options.corpus)
    rows = []
    for name in options.trainers:
        model = trained(name, options)

        def weighted(texts, model=model):
            return model.embed(texts, pooling="weighted").vectors

        answers = [right_answers(model, path) for path in analogies]
        rows.append([name, *answers, *text_scores(weighted, pairs, searched)])
    blanks = [""] * len(analogies)
    rows.append(["TF-IDF over characters", *blanks, *text_scores(characters, pairs, searched)])
    texts = ["All pairs", "Odd pairs", "Even pairs", f"MRR of {len(searched) // 2:,}"]
    print_table(["Trainer", *(path.stem for path in analogies), *texts], rows)


if __name__ == "__main__":
    main()
