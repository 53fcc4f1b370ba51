"""The corpus's words that the lines of --vocab name."""

from dataclasses import replace

import numpy as np

from covec.io.lists import resolve
from covec.settings.training import Counting
from covec.store.arrays import TEXT, ArrayRef, read_array, write_array
from covec.store.files import unique_name
from covec.store.tokens import Piece
from covec.text.typed import Typing
from covec.train.cluster.tasks import Runner
from covec.train.counting.vocabulary import build_vocabulary
from covec.train.ingest.kept import KeptCorpus


def write_words(runner: Runner, folder: str, name: str, words: list[str]) -> ArrayRef:
    """A list that a resumed job finds again, so that its finished tasks keep their names."""
    written = write_array(runner.store, f"{folder}/{unique_name()}/{name}", np.array(words, TEXT))
    return runner.store.settle(f"{runner.scratch}/{name}.json", written)


def listed_words(
    runner: Runner, corpus: KeptCorpus, settings: Counting, pieces: list[Piece]
) -> ArrayRef:
    """Only the corpus can say whether `phone 15` is a word, or a word and its count."""
    folder, typing = f"{runner.scratch}/listed", Typing(corpus.tokenizer)

    def find(words: list[str]) -> dict[str, str]:
        # As with queries, a word also stands for what the tokeniser makes of it.
        tokens = {word: typing.token(word) or word for word in words}
        candidates = write_words(runner, folder, "candidates", sorted({*words, *tokens.values()}))
        however_rare = replace(settings, min_count=1, max_vocab=None)
        found = build_vocabulary(runner, folder, pieces, however_rare, candidates)
        seen = set(read_array(runner.store, found.words).tolist())
        keys = {word: word if word in seen else tokens[word] for word in words}
        return {word: key for word, key in keys.items() if key in seen}

    return write_words(runner, folder, "allowed", resolve(corpus.vocab or [], find, "--vocab"))
