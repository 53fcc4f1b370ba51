"""What the benchmarks share: timing whole processes, scoring a store, and printing tables."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

PYTHON = [sys.executable]
COVEC = [sys.executable, "-m", "covec.cli"]


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float  # of the largest process
    output: str


def measure(*command, stdin=None, stdout=None, env=None) -> Run:
    with contextlib.ExitStack() as stack:
        source = stack.enter_context(open(stdin or os.devnull, "rb"))
        sink = stack.enter_context(Path(stdout).open("wb") if stdout else tempfile.TemporaryFile())  # noqa: SIM115
        errors = stack.enter_context(tempfile.TemporaryFile())
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)),
            stdin=source,
            stdout=sink,
            stderr=errors,
            env=os.environ | (env or {}),
        )
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        errors.seek(0)
        if process.returncode:
            sys.exit(f"failed: {process.args}\n{errors.read()[-3000:].decode(errors='replace')}")
        sink.seek(0)
        peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        output = "" if stdout else sink.read().decode()
        return Run(seconds, usage.ru_utime + usage.ru_stime, peak, output)


def in_turn(runs: list[Run]) -> Run:
    """Several programs as one."""
    seconds, cpu_seconds, peaks, _ = zip(*runs, strict=True)
    return Run(sum(seconds), sum(cpu_seconds), max(peaks), "")


def covec_json(*arguments, **options):
    """The run of a covec command, and what it printed."""
    run = measure(*COVEC, *arguments, "--json", **options)
    return run, json.loads(run.output)


def scores(target, tests: Path) -> dict:
    return covec_json("evaluate", target, *sorted(tests.glob("*.txt")))[1][0]


def stanford_count(programs: Path, tokens: Path, work: Path) -> Run:
    """`vocab_count` and `cooccur`, leaving vocab.txt and cooccurrence.bin in `work`."""
    vocab, counts = work / "vocab.txt", work / "cooccurrence.bin"
    flags = "-vocab-file", vocab, "-window-size", 10, "-memory", 4, "-overflow-file", work / "part"
    return in_turn(
        [
            measure(programs / "vocab_count", "-min-count", 5, stdin=tokens, stdout=vocab),
            measure(programs / "cooccur", *flags, stdin=tokens, stdout=counts),
        ]
    )


def print_table(header, rows) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |")
    print(flush=True)
