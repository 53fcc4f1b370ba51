"""Search beside bm25s and all-MiniLM-L6-v2: quality, time to index, and time for a query.

python benchmarks/search.py FOLDER... [--no-minilm] [--update]

Each FOLDER is a collection in BEIR's layout. MiniLM is the int8 ONNX export from Hugging Face, on
all cores, with texts sorted by length and cut at 256 tokens. The settings of covec were tuned on
the odd queries (the first, third, ...); the even ones were held out.
"""

import argparse
import json
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import bm25s
import numpy as np
import Stemmer

from covec.client import Client
from covec.evaluate.retrieval import ranking_measures
from covec.evaluate.retrieval_sets import read_search_set
from covec.model import Model
from harness import COVEC, measure, print_table
from serving_load import covec_server

MINILM, BATCH = "Xenova/all-MiniLM-L6-v2", 32


def timed(work, *arguments):
    started = time.perf_counter()
    return work(*arguments), time.perf_counter() - started


def minilm_embedder():
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MINILM, "tokenizer.json"))
    tokenizer.enable_truncation(256)
    tokenizer.enable_padding()
    session = onnxruntime.InferenceSession(hf_hub_download(MINILM, "onnx/model_quantized.onnx"))

    def embed(texts):
        vectors, order = np.empty((len(texts), 384), np.float32), np.argsort(list(map(len, texts)))
        for rows in np.split(order, range(BATCH, len(order), BATCH)):
            encoded = tokenizer.encode_batch([texts[row] for row in rows])
            ids, mask = np.array([[e.ids, e.attention_mask] for e in encoded]).transpose(1, 0, 2)
            inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
            vectors[rows] = np.einsum("ntd,nt->nd", session.run(None, inputs)[0], mask)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    return embed


def bm25s_scorer(texts):
    options = {"stopwords": "en", "stemmer": Stemmer.Stemmer("english"), "show_progress": False}
    index = bm25s.BM25()
    index.index(bm25s.tokenize(texts, **options), show_progress=False)
    return lambda query: index.get_scores(
        bm25s.tokenize(query, return_ids=False, **options)[0] or [""]
    )


def train(corpus, store):
    measure(*COVEC, "train", corpus, "--store", store, "--kind", "documents")


def until_served(corpus, store):
    """From files to a server's first answer, in new processes."""
    train(corpus, store)
    with covec_server(store) as server, Client(server.address) as client:
        client.search("first")
        return time.perf_counter()


def covec_search(model, method="hybrid"):
    return lambda query: [hit.id for hit in model.search(query, method=method)]


def systems(corpus, store, embed):
    """For each, a function from a query to ten ids, and the seconds that its index took."""
    rows = list(map(json.loads, corpus.read_text(encoding="utf-8").splitlines()))
    ids = np.array([row["_id"] for row in rows])
    texts = [f"{row.get('title', '')} {row['text']}".strip() for row in rows]

    def ranking(score):
        def search(query):
            scores = score(query)
            best = np.argpartition(-scores, 10)[:10]
            return ids[best[np.argsort(-scores[best])]].tolist()

        return search

    started = time.perf_counter()
    seconds = until_served(corpus, store) - started
    (model := Model.open(store)).warm()
    vectors = model.embed(texts).vectors
    lexical, lexical_seconds = timed(bm25s_scorer, texts)
    found = {
        "covec `search`": (covec_search(model), seconds),
        "covec `embed`, by cosine": (
            ranking(lambda q: vectors @ model.embed([q]).vectors[0]),
            seconds,
        ),
        "covec `--method words`": (covec_search(model, "words"), seconds),
        "bm25s, stemmed": (ranking(lexical), lexical_seconds),
    }
    if embed:
        dense, dense_seconds = timed(embed, texts)

        def blended(query):
            both = lexical(query), dense @ embed([query])[0]
            return sum((scores - scores.mean()) / (scores.std() or 1) for scores in both)

        found["MiniLM"] = ranking(lambda query: dense @ embed([query])[0]), dense_seconds
        found["MiniLM with bm25s"] = ranking(blended), dense_seconds + lexical_seconds
    return found


def judged(search, test):
    """Each query's NDCG at 10, and the median milliseconds."""
    answers, seconds = zip(*(timed(search, text) for _, text, _ in test["rows"]), strict=True)
    pairs = zip(answers, test["rows"], strict=True)
    gains = np.array([ranking_measures(ids, row[2])["ndcg"] for ids, row in pairs])
    return gains, 1000 * np.median(seconds)


def after_update(corpus, work):
    """A model of ten documents in eleven, updated with the rest."""
    lines = corpus.read_text(encoding="utf-8").splitlines(keepends=True)
    first = [line for number, line in enumerate(lines) if number % 11]
    (work / "first.jsonl").write_text("".join(first), encoding="utf-8")
    (work / "rest.jsonl").write_text("".join(lines[::11]), encoding="utf-8")
    train(work / "first.jsonl", store := work / "updated.covec")
    measure(*COVEC, "update", work / "rest.jsonl", "--store", store)
    return Model.open(store)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--no-minilm", action="store_true")
    parser.add_argument("--update", action="store_true", help="also score a model after an update")
    options = parser.parse_args()
    embed = None if options.no_minilm else minilm_embedder()
    gains, times = defaultdict(list), defaultdict(list)
    for folder in options.folders:
        test, corpus = read_search_set(str(folder), None), folder / "corpus.jsonl"
        with tempfile.TemporaryDirectory() as name:
            for system, (search, seconds) in systems(corpus, f"{name}/all.covec", embed).items():
                own, milliseconds = judged(search, test)
                gains[system].append(own)
                times[system].append(f"{seconds:.2f} s, {milliseconds:.2f} ms")
            if options.update:
                search = covec_search(after_update(corpus, Path(name)))
                gains["covec `search`, after an update"].append(judged(search, test)[0])
    names, rows = [folder.name for folder in options.folders], []
    for system, own in gains.items():
        parts = slice(None), slice(0, None, 2), slice(1, None, 2)
        means = [np.mean([each[part].mean() for each in own]) for part in parts]
        rows.append([system, *(f"{score:.3f}" for score in [*map(np.mean, own), *means])])
    print_table(["NDCG at 10", *names, "Mean", "Odd queries", "Even queries"], rows)
    print_table(["To index, for a query", *names], [[name, *own] for name, own in times.items()])


if __name__ == "__main__":
    main()
