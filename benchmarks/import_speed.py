"""Time `covec import` against gensim's load of one text file, each as a whole process.

python benchmarks/import_speed.py [--words 400000] [--dim 100] [--runs 2]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from harness import COVEC, PYTHON, measure

GENSIM = """import sys
from gensim.models import KeyedVectors
KeyedVectors.load_word2vec_format(sys.argv[1])"""


def write_vectors(path: Path, words: int, dim: int) -> None:
    """Random vectors with six decimals, as Stanford's and Google's tools print them."""
    rng = np.random.default_rng(0)
    numbers = np.array([b"%.6f" % value for value in rng.normal(0, 0.5, 1 << 16)], object)
    with path.open("wb") as file:
        file.write(b"%d %d\n" % (words, dim))
        for word in range(words):
            row = numbers[rng.integers(len(numbers), size=dim)]
            file.write(b"word%d %s\n" % (word, b" ".join(row)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--words", type=int, default=400_000)
    parser.add_argument("--dim", type=int, default=100)
    parser.add_argument("--runs", type=int, default=2, help="the fastest run of each counts")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "vectors.txt")
        write_vectors(path, options.words, options.dim)
        print(f"{options.words:,} × {options.dim}, {path.stat().st_size / 1e6:.0f} MB of text\n")
        ours, theirs = [], []
        for run in range(options.runs):
            flags = "--format", "word2vec", "--store", Path(folder, f"{run}.covec")
            ours.append(measure(*COVEC, "import", path, *flags))
            theirs.append(measure(*PYTHON, "-c", GENSIM, path))
    print("| Program | Seconds | Peak MB | Speed, gensim = 1 |\n|---|---|---|---|")
    for name, runs in (("covec import", ours), ("gensim load_word2vec_format", theirs)):
        seconds, _, memory, _ = min(runs)
        print(f"| {name} | {seconds:.1f} | {memory:.0f} | {min(theirs)[0] / seconds:.1f} |")


if __name__ == "__main__":
    main()
