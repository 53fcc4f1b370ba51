"""Check covec's counts against Stanford GloVe's, and pass files through its programs and back.

    covec tokenize CORPUS > tokens.txt
    covec count CORPUS --store STORE
    python benchmarks/stanford_parity.py GloVe/build tokens.txt STORE

The store is only read. The exit status is 1 if a check fails.
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy import sparse

from covec.formats import export, import_file
from covec.formats.cooccurrence import RECORD
from covec.model import Model
from covec.store.counts import open_counts
from covec.store.files import Store

TOLERANCE = 1e-6


def report(check: str, result: str, passed: bool) -> bool:
    print(f"| {check} | {result} | {'yes' if passed else 'NO'} |", flush=True)
    return passed


def stanford(program: Path, flags: str, source: Path | str, target: str) -> None:
    with open(source, "rb") as stdin, open(target, "wb") as stdout:
        command = [program, "-verbose", "0", *flags.split()]
        done = subprocess.run(command, stdin=stdin, stdout=stdout, stderr=subprocess.PIPE)
    if done.returncode:
        sys.exit(f"{program} failed: {done.stderr.decode()}")


def cells(path: str, size: int) -> sparse.csr_array:
    records = np.memmap(path, RECORD, "r")
    places = records["word"] - 1, records["context"] - 1
    return sparse.csr_array((records["count"], places), (size, size))


def compare_counts(programs: Path, tokens: Path, store: Store) -> bool:
    counts = open_counts(store)
    settings = counts.settings
    limit = f"-max-vocab {settings['max_vocab']}" if settings.get("max_vocab") else ""
    flags = f"-min-count {settings['min_count']} {limit}"
    stanford(programs / "vocab_count", flags, tokens, "theirs.txt")
    same_words = Path("theirs.txt").read_bytes() == Path("ours.txt").read_bytes()
    report("`vocab` is byte for byte `vocab_count`'s", f"{counts.size:,} words", same_words)

    flags = (
        f"-vocab-file theirs.txt -memory 4 -window-size {settings['window']} "
        f"-distance-weighting {int(settings['weighting'] == 'harmonic')} "
        # With few words and its own choice of this value, `cooccur` doubles its first record.
        + ("-max-product 100" if counts.size < 5000 else "")
    )
    stanford(programs / "cooccur", flags, tokens, "theirs.bin")
    if not same_words:
        return False
    ours, theirs = cells("ours.bin", counts.size), cells("theirs.bin", counts.size)
    same = np.array_equal(ours.indptr, theirs.indptr) and np.array_equal(
        ours.indices, theirs.indices
    )
    if not report("`cooccurrence` has `cooccur`'s cells", f"{ours.nnz:,} of {theirs.nnz:,}", same):
        return False
    error = np.abs(ours.data / theirs.data - 1).max()
    return report(f"Counts agree within {TOLERANCE}", f"{error:.1e} at most", error <= TOLERANCE)


def train_and_import(programs: Path, dim: int, iterations: int, analogy: list[str]) -> bool:
    stanford(programs / "shuffle", "-memory 2 -seed 1", "ours.bin", "shuffled.bin")
    flags = (
        f"-input-file shuffled.bin -vocab-file ours.txt -save-file vectors -binary 2 -x-max 10 "
        f"-vector-size {dim} -iter {iterations} -threads 2 -seed 1"
    )
    stanford(programs / "glove", flags, "ours.txt", "glove.log")
    import_file("vectors.txt", "back", "glove", promote=False)
    import_file("vectors.bin", "back", "glove-binary", vocab="ours.txt")
    text, model = Model.open("back", 1), Model.open("back", 2)
    gap = np.abs(text.vectors[: len(model)] - model.vectors).max()
    check = "`shuffle` and `glove` run; `vectors.bin` and `vectors.txt` import alike"
    passed = report(check, f"{gap:.1e} apart at most", gap < 1e-5)  # the text has six decimals
    if not all(word in model for word in analogy):
        analogy = model.words[:3]
    for method in ("3cosadd", "3cosmul", "gauge-free"):
        words = [hit.word for hit in model.analogy(*analogy, k=3, method=method)]
        passed &= report(f"{method}: {' '.join(analogy)}", ", ".join(words), len(words) == 3)
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the folder of Stanford's built programs")
    parser.add_argument(
        "tokens", type=Path, help="the store's corpus, as `covec tokenize` gives it"
    )
    parser.add_argument("store", type=Store)
    parser.add_argument("--dim", type=int, default=25)
    parser.add_argument("--iterations", type=int, default=1)
    parser.add_argument("--analogy", nargs=3, default=["man", "king", "woman"])
    options = parser.parse_args()
    programs, tokens = options.programs.resolve(), options.tokens.resolve()
    # Stanford's programs leave their temporary files in the working folder.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        export(options.store.url, "ours.txt", "vocab")
        export(options.store.url, "ours.bin", "cooccurrence")
        print("| Check | Result | Passed |\n|---|---|---|")
        passed = compare_counts(programs, tokens, options.store)
        passed &= train_and_import(programs, options.dim, options.iterations, options.analogy)
    sys.exit(not passed)


if __name__ == "__main__":
    main()
