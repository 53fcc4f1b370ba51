"""How fast text becomes token ids on one core, beside other tokenisers and the disk.

    python benchmarks/tokenizing.py wiki.txt --megabytes 50

covec's figure includes reading, lower-casing, normalising and numbering the tokens. The peers get
the text in memory. All times are CPU times, and each is the best of three.
"""

import argparse
import os
import re
import time

import pyarrow as pa
import pyarrow.compute as pc
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from covec.io.listing import find_files
from covec.settings.reading import Reading
from covec.train.ingest.parts import read_part
from covec.train.ingest.tokenizer_choice import make_tokenizer, suited_to_files
from harness import print_table

SLOW_PEERS_SHARE = 20  # they get one line in so many


def arrow(lines):
    """At white space only, so it leaves the punctuation on the words."""
    words = pc.list_flatten(pc.ascii_split_whitespace(pc.ascii_lower(lines)))
    return pc.dictionary_encode(words)


def python(lines):
    ids, split = {}, re.compile(r"\w+").findall
    return [[ids.setdefault(word, len(ids)) for word in split(line.lower())] for line in lines]


def hugging_face():
    library = Tokenizer(models.WordLevel({"?": 0}, "?"))
    library.normalizer, library.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Whitespace()
    return library.encode_batch_fast


def rate(work, given, size):
    times = []
    for _ in range(3):
        start = time.process_time()
        work(given)
        times.append(time.process_time() - start)
    return size / 1e6 / min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="one plain text file")
    parser.add_argument("--megabytes", type=int, default=50)
    options = parser.parse_args()
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    [found], reading = find_files([options.corpus]), Reading()
    tokenizer = suited_to_files(make_tokenizer(), [found], reading)
    size = min(options.megabytes * 10**6, found.size)

    def read(size):
        with open(options.corpus, "rb") as file:
            return file.read(size)

    def covec(size):
        return sum(len(piece.ids) for piece in read_part(found, (0, size), reading, tokenizer))

    lines = read(size).decode(errors="ignore").split("\n")
    few = lines[::SLOW_PEERS_SHARE]
    few_bytes = len("\n".join(few).encode())
    rates = {
        f"covec, {tokenizer.kind}": rate(covec, size, size),
        "Arrow: split at spaces and number": rate(arrow, pa.array(lines), size),
        "Python: re and a dict": rate(python, few, few_bytes),
        "Hugging Face tokenizers, WordLevel": rate(hugging_face(), few, few_bytes),
        "Reading the file from the page cache": rate(read, size, size),
    }
    ours = next(iter(rates.values()))
    rows = [[name, f"{each:,.1f}", f"{each / ours:.2f}"] for name, each in rates.items()]
    print_table(["Tokeniser", "MB a second", "÷ covec"], rows)


if __name__ == "__main__":
    main()
