"""Small corpora, and the slow, plain computations that training is compared with."""

import contextlib
import hashlib
from collections import Counter
from pathlib import Path

import numpy as np

from covec.store.arrays import read_array
from covec.store.counts import open_counts, read_block
from covec.store.files import Store
from covec.store.versions import open_target


def topical_lines(lines, seed=0, words=300, topics=6, length=20):
    """Each line draws on one topic's words, and on a Zipfian background."""
    rng = np.random.default_rng(seed)
    zipf = 1 / np.arange(1, words + 1)
    for topic in rng.integers(topics, size=lines):
        weights = zipf * np.where(np.arange(words) % topics == topic, 12, 1)
        yield " ".join(f"w{id}" for id in rng.choice(words, length, p=weights / weights.sum()))


def write_text(path, lines=400, **shape):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in topical_lines(lines, **shape)))
    return path


def naive_counts(lines, window, min_count=1, weighting="harmonic", backward=1):
    frequencies = Counter(token for line in lines for token in line)
    counts = Counter()
    for line in lines:
        kept = [token for token in line if frequencies[token] >= min_count]
        for i, word in enumerate(kept):
            for j, context in enumerate(kept):
                if 0 < abs(i - j) <= window:
                    share = 1 if i < j else backward
                    counts[word, context] += (
                        share / abs(i - j) if weighting == "harmonic" else share
                    )
    return dict(+counts)


def stored_counts(path, transposed=False):
    store = Store(path)
    counts = open_counts(store)
    words, cells = read_array(store, counts.words).tolist(), {}
    for block in counts.transposed if transposed else counts.blocks:
        indptr, columns, values = read_block(store, block)
        rows = np.repeat(np.arange(block.start, block.stop), np.diff(indptr))
        assert (np.diff(rows * len(words) + columns) > 0).all()
        for row, column, value in zip(rows, columns, values.tolist(), strict=True):
            cells[words[row], words[column]] = value
    return cells


def stored_capitals(path):
    store = Store(path)
    if (counts := open_counts(store)).capitals is None:
        return None
    words, capitals = (read_array(store, each).tolist() for each in (counts.words, counts.capitals))
    return {word: times for word, times in zip(words, capitals, strict=True) if times}


def bits(target):
    """The hash of each of a version's arrays."""
    return {name: ref.hash for name, ref in open_target(target).arrays.items()}


def snapshot(folder):
    digests = {}
    for path in filter(Path.is_file, Path(folder).rglob("*")):
        with contextlib.suppress(FileNotFoundError):  # a running job's draft of its progress
            digests[path] = hashlib.sha256(path.read_bytes()).digest()
    return digests


def is_as_before_but_for_a_status(store, before):
    """What a refused job may leave."""
    after = snapshot(store)
    added = [path.name for path in after.keys() - before]
    return before.items() <= after.items() and added in ([], ["status.json"])
