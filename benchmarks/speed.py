"""Where covec's time goes, and how it changes with workers, dimensions and memory.

python benchmarks/speed.py 'wiki/*.gz' --tests eval [--stanford GloVe/build] [--only count ...]
"""

import argparse
import os
import tempfile
from pathlib import Path

from covec.store.versions import open_target
from harness import COVEC, PYTHON, covec_json, measure, print_table, scores, stanford_count


def train(options, name, *flags, **settings):
    """The run, and its job's record."""
    store = options.work / name
    return covec_json("train", options.corpus, "--store", store, *flags, **settings)


def sweep_seconds(status):
    return status["seconds"]["sweeps"] / status["sweep"]


def quality(options, name):
    scored = scores(options.work / name, options.tests)
    return f"analogy {scored['analogy']:.3f}, similarity {scored['similarity']:.3f}"


def stages(options):
    run, status = options.default
    rest = run.seconds - sum(status["seconds"].values())
    times = {**status["seconds"], "imports, cluster, exit": rest, "all": run.seconds}
    print_table(times, [[f"{seconds:.1f}" for seconds in times.values()]])
    print(f"{status['sweep']} sweeps of {sweep_seconds(status):.2f} s\n")


def count(options):
    tokens = options.work / "tokens.txt"
    measure(*COVEC, "tokenize", options.corpus, stdout=tokens)
    flags = "--store", options.work / "count", "--tokenizer", "whitespace"
    runs = {"covec count": measure(*COVEC, "count", tokens, *flags)}
    if options.stanford:
        runs["vocab_count, cooccur"] = stanford_count(options.stanford, tokens, options.work)
    ours = runs["covec count"].seconds
    rows = [[name, f"{run.seconds:.1f}", f"{run.seconds / ours:.1f}"] for name, run in runs.items()]
    print_table(["Program", "Seconds", "÷ covec"], rows)


def workers(options):
    clusters = {
        "1 worker, 8 GB": ("--workers", 1, "--memory-limit", "8GB"),
        "2 workers, 8 GB": ("--workers", 2, "--memory-limit", "8GB"),
        "2 workers, 1 GB": ("--workers", 2, "--memory-limit", "1GB"),
    }
    expected, rows = open_target(options.work / "default").arrays["W"].hash, []
    for at, (name, flags) in enumerate(clusters.items()):
        run, status = train(options, f"workers{at}", *flags)
        same = open_target(options.work / f"workers{at}").arrays["W"].hash == expected
        rows.append([name, f"{run.seconds:.1f}", f"{sweep_seconds(status):.2f}", same])
    print_table(["Cluster", "Seconds", "A sweep", "Same bits as the default"], rows)


def dimensions(options):
    run, status = train(options, "wide", "--dim", 300)
    ratio = sweep_seconds(status) / sweep_seconds(options.default[1])
    print(f"d = 300: {run.seconds:.1f} s, {status['sweep']} sweeps, each {ratio:.2f} × d = 100's;")
    print(quality(options, "wide"), "\n")


def objectives(options):
    for objective in ("imputed", "glove"):
        run, status = train(options, objective, "--objective", objective, "--no-subwords")
        cost = f"{run.seconds:.1f} s, {status['sweep']} sweeps"
        print(f"{objective}: {cost}, {quality(options, objective)}\n")


def commands(options):
    store = options.work / "default"
    word = open_target(store).read("words")[100]
    for name, arguments in {"--help": ["--help"], "neighbors": ["neighbors", store, word]}.items():
        times = sorted(measure(*COVEC, *arguments).seconds for _ in range(5))
        print(f"covec {name}: median {times[2]:.2f} s of 5\n")


def kernel(options):
    script = Path(__file__).with_name("kernel.py")
    print(measure(*PYTHON, script, options.work / "default").output)


PARTS = [stages, count, workers, dimensions, objectives, commands, kernel]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--tests", type=Path, required=True)
    parser.add_argument("--stanford", type=Path, help="a folder of Stanford's built programs")
    parser.add_argument("--only", nargs="+", choices=[part.__name__ for part in PARTS])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        options.work = Path(folder)
        options.default = train(options, "default")
        for part in PARTS:
            if not options.only or part.__name__ in options.only:
                os.sync()  # or this part would pay for the last one's writes
                part(options)


if __name__ == "__main__":
    main()
