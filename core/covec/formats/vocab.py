"""Stanford's `vocab` files, a word and its count on each line."""

import logging
import re
from collections.abc import Iterator
from itertools import compress
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covec.contract.errors import BadInputError
from covec.formats.exported import bom_if_needed, most_frequent, require_separable
from covec.formats.foreign import ForeignFile, quoted
from covec.store.arrays import TEXT, ArrayRef, read_array, write_array
from covec.store.files import Store, unique_name
from covec.store.tokens import Dictionary

_ENTRY = re.compile(rb"(.*[^ \t])([ \t]+)([0-9]{1,18})")
_KEPT = "vocabulary"
_STANFORD_CUTS = re.compile(rb"[\v\f\x00]|^.{1000}", re.DOTALL)

UNKNOWN = "<unk>"  # Stanford's `glove` adds this row, and leaves it out of its header's count

log = logging.getLogger(__name__)


class Vocabulary(NamedTuple):
    words: list[str]
    frequencies: NDArray[np.int64]

    def limited_to(self, max_vocab: int | None) -> "Vocabulary":
        kept = most_frequent(self.frequencies, max_vocab)
        return Vocabulary(list(compress(self.words, kept)), self.frequencies[kept])


def _entries(source: ForeignFile) -> Iterator[tuple[int, bytes]]:
    """Each entry with its line's number. No tool writes a word with a carriage return here."""
    for batch in source.lines():
        source.reject_other_file_type()
        for number, line in batch:
            for entry in filter(None, (part.strip(b" \t") for part in line.split(b"\r"))):
                yield number, entry


def read_vocab(source: ForeignFile) -> Vocabulary:
    """Every entry, repeats too, since other files refer to a word by its place."""
    words, frequencies, doubts = [], [], list[str]()
    for number, entry in _entries(source):
        match = _ENTRY.fullmatch(entry)
        word, gap, count = match.groups() if match else (entry, b"", b"")
        is_entry = match and b"\t" not in word
        # Before a tab, spaces are plainly part of the word.
        if not is_entry or (b" " in word and b"\t" not in gap):
            doubts.append(f"line {number}, {quoted(word)}, is not a word and a whole count")
        if not is_entry:
            raise source.mismatch(doubts[-1])
        words.append(source.word(word, "line", number))
        frequencies.append(int(count))
    if not words:
        raise BadInputError(f"{source} holds no words")
    if 2 * len(doubts) >= len(words):  # a few words may hold a space; so many are other columns
        raise source.mismatch(doubts[0])
    return Vocabulary(words, np.array(frequencies, np.int64))


def write_vocab(file: IO[bytes], vocabulary: Vocabulary) -> None:
    require_separable(vocabulary.words, "vocab")
    if UNKNOWN in vocabulary.words:
        log.warning(
            "Stanford's glove reserves the word %s, and fails on this file; for that tool, "
            "rename it: sed 's/^<unk> /<raw_unk> /'",
            UNKNOWN,
        )
    if unreadable := next(filter(_STANFORD_CUTS.search, map(str.encode, vocabulary.words)), None):
        log.warning(
            "Stanford's tools would cut the word %s in two, and shift every later id; "
            "for them, rename it",
            quoted(unreadable),
        )
    file.write(bom_if_needed(vocabulary.words[0]))
    entries = zip(vocabulary.words, vocabulary.frequencies.tolist(), strict=True)
    file.write("".join(f"{word} {count}\n" for word, count in entries).encode())


def stored_vocabulary(store: Store, words: ArrayRef, frequencies: ArrayRef) -> Vocabulary:
    return Vocabulary(read_array(store, words).tolist(), read_array(store, frequencies))


def keep_vocabulary(store: Store, vocabulary: Vocabulary) -> None:
    """Keep a vocabulary for later imports of files that hold no words. It replaces the last."""
    name = unique_name()
    prefix = f"{_KEPT}/{name}"
    words = write_array(store, f"{prefix}/words", np.array(vocabulary.words, TEXT))
    frequencies = write_array(store, f"{prefix}/frequencies", vocabulary.frequencies)
    store.append(f"{_KEPT}/latest", Dictionary(words=words, frequencies=frequencies))
    for older in set(store.names(_KEPT)) - {name, "latest"}:
        store.discard(f"{_KEPT}/{older}")


def kept_vocabulary(store: Store) -> Vocabulary | None:
    entry = store.last(f"{_KEPT}/latest", Dictionary)
    return stored_vocabulary(store, entry.words, entry.frequencies) if entry else None
