"""Adapting general vectors to a domain: what search and a classifier gain, and analogies lose.

python benchmarks/adapting.py wiki.covec --search search/* --analogies eval/google-analogies.txt \
    --labelled r8-train-all-terms.txt r8-test-all-terms.txt

The general model is exported as GloVe text and imported, so only its vectors are known. Search
collections are in BEIR's layout, and a labelled line is a label, a tab and a text.
"""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from covec.evaluate import evaluate
from covec.formats import export, import_file
from covec.model import Model
from covec.train import Texts, train, update
from harness import print_table

WEIGHTS = 0.2, 1, 5
LABELS_A_CLASS, DRAWS = 10, 8


def read_collection(folder):
    documents, queries = (
        list(map(json.loads, (folder / name).read_text("utf-8").splitlines()))
        for name in ("corpus.jsonl", "queries.jsonl")
    )
    relevant = {}
    for line in (folder / "qrels/test.tsv").read_text().splitlines()[1:]:
        query, document, _ = line.split()
        relevant.setdefault(query, set()).add(document)
    texts = {d["_id"]: " ".join(f"{d.get('title', '')} {d['text']}".split()) for d in documents}
    return texts, [(q["text"], relevant[q["_id"]]) for q in queries if q["_id"] in relevant]


def ndcg(model, texts, queries):
    """At 10, by the cosine of `weighted` vectors."""
    ids, discounts = list(texts), 1 / np.log2(np.arange(2, 12))
    documents = model.embed(texts.values(), pooling="weighted").vectors
    scores = model.embed([text for text, _ in queries], pooling="weighted").vectors @ documents.T
    return np.mean(
        [
            discounts @ [ids[row] in relevant for row in top] / discounts[: len(relevant)].sum()
            for top, (_, relevant) in zip(np.argsort(-scores)[:, :10], queries, strict=True)
        ]
    )


def accuracy(model, training, test):
    (labels, texts), (answers, questions) = (zip(*part, strict=True) for part in (training, test))
    X, asked = (normalize(model.embed(part).vectors) for part in (texts, questions))
    labels, scores = np.array(labels), []
    for rng in map(np.random.default_rng, range(DRAWS)):
        classes = (np.flatnonzero(labels == label) for label in np.unique(labels))
        drawn = np.concatenate([rng.choice(rows, LABELS_A_CLASS, False) for rows in classes])
        scores.append(LinearSVC(C=10).fit(X[drawn], labels[drawn]).score(asked, answers))
    return np.mean(scores)


def models(general, texts, work):
    yield "The general vectors", Model.open(general)
    yield "The domain alone", train(Texts(texts), store=tempfile.mkdtemp(dir=work))
    for weight in WEIGHTS:
        store = shutil.copytree(general, tempfile.mkdtemp(dir=work), dirs_exist_ok=True)
        yield f"`--prior-weight {weight}`", update(Texts(texts), store=store, prior_weight=weight)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store")
    parser.add_argument("--search", type=Path, nargs="+", required=True)
    parser.add_argument("--labelled", type=Path, nargs=2, required=True)
    parser.add_argument("--analogies", required=True)
    options = parser.parse_args()
    rows = {}
    with tempfile.TemporaryDirectory() as work:
        export(options.store, f"{work}/vectors.txt", "glove")
        import_file(f"{work}/vectors.txt", general := f"{work}/general", "glove")
        for folder in options.search:
            texts, queries = read_collection(folder)
            for name, model in models(general, list(texts.values()), work):
                rows.setdefault(name, []).append(f"{ndcg(model, texts, queries):.3f}")
        training, test = (
            [line.split("\t", 1) for line in path.read_text("utf-8").splitlines()]
            for path in options.labelled
        )
        for name, model in models(general, [text for _, text in training], work):
            rows[name].append(f"{accuracy(model, training, test):.3f}")
            rows[name].append(f"{evaluate(model, [options.analogies])['analogy']:.3f}")
    header = ["", *(folder.name for folder in options.search), "Classifier", "Analogies after it"]
    print_table(header, [[name, *scores] for name, scores in rows.items()])


if __name__ == "__main__":
    main()
