"""covec and its peers in turn, as whole processes, on the same tokens, cores, d and window.

    python benchmarks/peers.py 'wiki/*.gz' --tests eval --work /tmp/peers --stanford GloVe/build

covec starts from the corpus as given; the peers get its tokens ready-made. It is timed again
before and after each peer, whose ratio is to the mean of the two. `--tests` is a folder of analogy
and word-pair files. The work folder keeps each model, results.json and the picture.
"""

import argparse
import itertools
import json
import os
import shutil
from pathlib import Path
from statistics import mean

from harness import COVEC, PYTHON, in_turn, measure, print_table, scores, stanford_count
from scale import stored_bytes

CORES = os.cpu_count()
GENSIM = f"""import sys
from gensim.models import Word2Vec
tokens, out, skip_gram, epochs = sys.argv[1:]
Word2Vec(corpus_file=tokens, sg=int(skip_gram), epochs=int(epochs), vector_size=100, window=10,
         min_count=5, sample=1e-4, workers={CORES}).wv.save_word2vec_format(out, binary=True)"""
FASTTEXT = f"""import sys, fasttext
model = fasttext.train_unsupervised(sys.argv[1], "skipgram", dim=100, ws=10, epoch=5, minCount=5,
                                    thread={CORES}, verbose=0)
model.save_model(sys.argv[2])"""
FASTTEXT_VECTORS = """import sys, fasttext, numpy as np
model = fasttext.load_model(sys.argv[1])
np.savez(sys.argv[2], words=model.words, vectors=[model[word] for word in model.words])"""


def gensim(skip_gram, epochs):
    def run(options, store):
        vectors = store.with_suffix(".bin")
        timed = measure(*PYTHON, "-c", GENSIM, options.tokens, vectors, skip_gram, epochs)
        measure(*COVEC, "import", vectors, "--store", store, "--format", "word2vec-binary")
        return timed

    return run


def fasttext(options, store):
    model, vectors = options.work / "fasttext.bin", options.work / "fasttext.npz"
    timed = measure(*PYTHON, "-c", FASTTEXT, options.tokens, model)
    measure(*PYTHON, "-c", FASTTEXT_VECTORS, model, vectors)
    measure(*COVEC, "import", vectors, "--store", store, "--format", "npz")
    return timed


def stanford(options, store):
    """With the settings of its demo script."""
    work, programs = options.work, options.stanford
    counts, shuffled, vocab = (
        work / name for name in ("cooccurrence.bin", "shuffled", "vocab.txt")
    )
    shuffle = programs / "shuffle", "-memory", 4, "-temp-file", work / "part"
    glove = [programs / "glove", "-input-file", shuffled, "-vocab-file", vocab, "-binary", 1]
    glove += ["-save-file", work / "glove", "-vector-size", 100, "-x-max", 10, "-iter", 15]
    runs = [stanford_count(programs, options.tokens, work)]
    runs += [measure(*shuffle, stdin=counts, stdout=shuffled), measure(*glove, "-threads", CORES)]
    where = "--store", store, "--vocab", vocab
    measure(*COVEC, "import", work / "glove.bin", *where, "--format", "glove-binary")
    return in_turn(runs)


def covec(*flags, command=COVEC):
    def run(options, store):
        # Fills the compile cache; cores.py measures what a cold one adds.
        warm_up = options.work / "sample.txt"
        with options.tokens.open("rb") as tokens:
            warm_up.write_bytes(b"".join(tokens.readlines(10_000_000)))
        measure(*command, "train", warm_up, "--store", store, *flags, "--sweeps", 1)
        shutil.rmtree(store)
        return measure(*command, "train", options.corpus, "--store", store, *flags)

    return run


def earlier(options, store):
    return covec(command=[options.earlier])(options, store)


TRAINERS = {
    "covec": ("covec", covec()),
    "earlier": ("covec 0.1", earlier),
    "plain": ("covec --no-subwords", covec("--no-subwords")),
    "high": ("covec --quality high", covec("--quality", "high")),
    "fasttext": ("fastText skip-gram, 5 epochs", fasttext),
    "stanford": ("Stanford GloVe, 15 iterations", stanford),
    "cbow": ("gensim CBOW, 5 epochs", gensim(0, 5)),
    "skip-gram": ("gensim skip-gram, 5 epochs", gensim(1, 5)),
    "long-skip-gram": ("gensim skip-gram, 15 epochs", gensim(1, 15)),
}


def draw(results, path):
    """Times are shown as multiples of the first trainer's."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.8), layout="constrained")
    for axes, measured in zip(figure.subplots(1, 2), ("analogy", "similarity"), strict=True):
        for result, marker in zip(results, itertools.cycle("ohX*sD^vP")):
            colour = "#c2410c" if result["name"].startswith("covec") else "#475569"
            point = result["ratio"], result[measured]
            axes.scatter(*point, s=60, color=colour, marker=marker, label=result["name"])
        label = f"time ÷ {results[0]['name']} (log scale)"
        axes.set(xscale="log", xlabel=label, title=measured, xticks=[1, 3, 10, 30, 100])
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.margins(0.08, 0.1)
        axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    figure.savefig(path, dpi=110)


def report(results):
    measures = "analogy", "semantic", "syntactic", "similarity"
    ours = results[0]
    rows = [
        [
            each["name"],
            f"{each['seconds']:.1f}",
            f"{each['ratio']:.1f}",
            f"{each['cpu_seconds']:.0f}",
            f"{each['peak_mb']:.0f}",
            f"{each['store_mb']:.0f}" if each["store_mb"] else "-",
            *("-" if each[name] is None else f"{each[name]:.3f}" for name in measures),
        ]
        for each in results
    ]
    header = ["Trainer", "Seconds", f"÷ {ours['name']}", "CPU seconds", "Peak MB", "Store MB"]
    print_table([*header, *map(str.capitalize, measures)], rows)


def emptied(store):
    shutil.rmtree(store, ignore_errors=True)
    return store


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--tests", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--stanford", type=Path, help="a folder of Stanford's built programs")
    parser.add_argument("--earlier", help="the command of covec 0.1, installed apart")
    parser.add_argument("--skip", nargs="+", default=[], choices=TRAINERS)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    options.tokens = options.work / "tokens.txt"
    measure(*COVEC, "tokenize", options.corpus, stdout=options.tokens)
    results, ours = [], []
    for key, (name, train) in TRAINERS.items():
        if key in options.skip or not getattr(options, key, True):
            continue
        store = emptied(options.work / f"{key}.covec")
        run = train(options, store)
        ours.append(
            run
            if key == "covec"
            else TRAINERS["covec"][1](options, emptied(options.work / "between"))
        )
        ratio = run.seconds / mean(each.seconds for each in ours[-2:])
        kept = stored_bytes(store) / 1e6 if name.startswith("covec") else None
        results.append(
            {
                "name": name,
                "ratio": ratio,
                "store_mb": kept,
                **run._asdict(),
                **scores(store, options.tests),
            }
        )
        (options.work / "results.json").write_text(json.dumps(results, indent=1))
        draw(results, options.work / "quality-against-time.png")
    report(results)


if __name__ == "__main__":
    main()
