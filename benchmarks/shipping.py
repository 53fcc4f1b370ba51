"""Exports to ship: their size, their sentence similarity, and their tokens beside covec's.

python benchmarks/shipping.py wiki.covec --pairs eval/stsb-dev.csv --text wiki/*.txt.gz \
    --python PYTHON

PYTHON has model2vec and sentence-transformers, and need not have covec.
"""

import argparse
import csv
import gzip
import json
import sys
import tempfile
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np
import tokenizers

from covec.evaluate.statistics import spearman
from covec.formats import export
from covec.model import Model
from covec.model.model import vocabulary_of
from harness import measure, print_table

SIZES = [("float32", None), ("float16", 22_000), ("int8", None), ("int8", 40_000), ("int8", 20_000)]
ENCODE = """
import json, sys, numpy as np
from model2vec import StaticModel
from sentence_transformers import SentenceTransformer
texts = json.load(sys.stdin)
for folder in sys.argv[1:]:
    models = StaticModel.from_pretrained(folder), SentenceTransformer(folder, device="cpu")
    np.save(folder + ".npy", [model.encode(texts).astype("f4") for model in models])
"""


def megabytes(path):
    return sum(each.stat().st_size for each in [path, *path.rglob("*")] if each.is_file()) / 1e6


def similarity(store, pairs, python, work):
    texts = [text for pair in pairs for text in pair[:2]]
    ratings = np.array([float(pair[2]) for pair in pairs])

    def score(vectors):
        return f"{spearman((vectors[0::2] * vectors[1::2]).sum(axis=1), ratings):.3f}"

    folders = [work / f"{dtype}-{words}" for dtype, words in SIZES]
    for folder, (dtype, words) in zip(folders, SIZES, strict=True):
        export(store, folder, "model2vec", dtype=dtype, max_vocab=words)
        export(store, f"{folder}.covec", "covec", dtype=dtype, max_vocab=words)
    (work / "texts").write_text(json.dumps(texts))
    measure(python, "-c", ENCODE, *folders, stdin=work / "texts")
    rows = []
    for folder, (dtype, words) in zip(folders, SIZES, strict=True):
        one_file = Path(f"{folder}.covec")
        own = Model.open(one_file).embed(texts, pooling="weighted").vectors
        row = [dtype, f"{words:,}" if words else "all", f"{megabytes(one_file):.1f}", score(own)]
        rows.append([*row, f"{megabytes(folder):.1f}", *map(score, np.load(f"{folder}.npy"))])
    header = "--dtype", "--max-vocab", "covec: MB", "STS", "model2vec: MB", "STS"
    print_table([*header, "STS by sentence-transformers"], rows)
    return folders[0]


def agreement(store, folder, paths):
    """A token differs if only one of the two has it in a line. Unknown words count as one kind."""
    vocabulary = vocabulary_of(Model.open(store))
    theirs = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    numbers, total, differing = theirs.get_vocab(), 0, 0
    for path in paths:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
            while lines := list(islice(file, 2000)):
                keys, places, starts = vocabulary.split_texts(lines)
                # A word that covec knows and the export does not gets a number of its own.
                ids = np.array([numbers.get(key, -(key in vocabulary.ids)) for key in keys])[places]
                for line, encoded in enumerate(theirs.encode_batch_fast(lines)):
                    ours = ids[starts[line] : starts[line + 1]].tolist()
                    if ours != (others := encoded.ids):
                        shared = (Counter(ours) & Counter(others)).total()
                        differing += max(len(ours), len(others)) - shared
                total += len(ids)
    print(f"{differing:,} of {total:,} tokens differ: {1 - differing / total:.4%} are equal")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store")
    parser.add_argument("--pairs", type=Path, required=True)
    parser.add_argument("--text", type=Path, nargs="+", required=True)
    parser.add_argument("--python", default=sys.executable)
    options = parser.parse_args()
    with options.pairs.open(encoding="utf-8", newline="") as file:
        _, *pairs = csv.reader(file)  # after a header
    with tempfile.TemporaryDirectory() as work:
        folder = similarity(options.store, pairs, options.python, Path(work))
        agreement(options.store, folder, options.text)


if __name__ == "__main__":
    main()
