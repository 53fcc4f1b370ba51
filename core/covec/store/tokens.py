"""Kept tokens: text as pieces of int32 ids, each piece with its own dictionary.

`tokens/<id>/` holds the pieces of one source. Small files share one id and one piece, and each
such source has the `span` of its tokens there.
"""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from covec.contract.errors import NotFoundError
from covec.io.notices import Notice
from covec.settings.declaring import added
from covec.store.arrays import ArrayReader, ArrayRef, read_array, write_array
from covec.store.files import Store
from covec.store.records import Record
from covec.text.packed import PackedWords, pack_words
from covec.text.tokenizer import LINE_END

Span = tuple[int, int]

MAX_RELATIVE_WEIGHT = 100  # of an event in a session, where the average one has 1


@dataclass(frozen=True, kw_only=True)
class Dictionary:
    words: ArrayRef  # text in a vocabulary and in format 1; otherwise by `write_packed_words`
    frequencies: ArrayRef  # int64, for each of `words`
    capitals: ArrayRef | None = added(None)  # int64: of those, how many began with a capital

    @property
    def size(self) -> int:
        return self.frequencies.length


@dataclass(frozen=True, kw_only=True)
class Piece(Dictionary):
    """Part of a source. Its last line goes on in the next piece unless it has ended.

    A word has a second entry for its occurrences with a capital, so that each token shows its own.
    """

    ids: ArrayRef  # int32: places in `words`, or LINE_END
    lines: int  # the line ends in `ids`
    ready: int = added(0)  # tokens that came in lists, and not as text
    spans: tuple[Span, ...] | None = added(None)  # the parts of `ids` in use, if it is shared
    is_translated: bool = added(False)  # whether its dictionary is the counts' whole vocabulary
    weights: ArrayRef | None = added(None)  # float32, for each of `ids`, in a log with weights


@dataclass(frozen=True)
class Member:
    """A small file's share of a piece."""

    span: Span
    tokens: int


@dataclass(frozen=True)
class Tokens:
    """The manifest of kept tokens, or what one task adds to it."""

    FORMAT: ClassVar[int] = 2

    pieces: tuple[Piece, ...] = ()
    tokens: int = 0
    too_long: int = 0  # tokens dropped for their length
    nulls: int = 0  # rows skipped
    members: tuple[Member, ...] = ()
    notices: tuple[Notice, ...] = added(())

    @classmethod
    def joined(cls, parts: Iterable["Tokens"]) -> "Tokens":
        listed = list(parts)
        return cls(
            tuple(piece for part in listed for piece in part.pieces),
            sum(part.tokens for part in listed),
            sum(part.too_long for part in listed),
            sum(part.nulls for part in listed),
            tuple(member for part in listed for member in part.members),
            tuple(notice for part in listed for notice in part.notices),
        )


@dataclass(frozen=True, kw_only=True)
class KeptSource:
    """A file or stream whose tokens are under `tokens/<id>/`."""

    id: str
    address: str
    size: int
    stamp: str
    tokens: int
    span: Span | None = added(None)  # of its tokens, in a shared piece


class WordIds(Protocol):
    """A vocabulary, by its words."""

    def __len__(self) -> int: ...

    def translate(self, words: PackedWords, ids: NDArray[np.int32]) -> NDArray[np.int32]:
        """From places in `words` to its ids. Line ends stay, and unknown words go."""
        ...


def manifest_key(tokens_id: str) -> str:
    return f"tokens/{tokens_id}/manifest.json"


def manifest_of(store: Store, source: KeptSource, kind: type[Record]) -> Record:
    if (manifest := store.find(manifest_key(source.id), kind)) is None:
        raise NotFoundError(
            f"{store} no longer keeps the tokens of {source.address}; "
            "train again from the whole corpus"
        )
    return manifest


def pieces_of(store: Store, sources: list[KeptSource]) -> Iterator[Piece]:
    """The pieces of `Counts.lines`, in order. Each source ends with a line end."""
    for _, group in itertools.groupby(sources, lambda source: source.id):
        sharing = list(group)
        manifest = manifest_of(store, sharing[0], Tokens)
        spans = tuple(source.span for source in sharing if source.span)
        yield from (replace(piece, spans=spans or None) for piece in manifest.pieces)


def write_packed_words(store: Store, key: str, words: PackedWords) -> ArrayRef:
    """The array has the hash that these words have as text, by which streams are known."""
    return write_array(store, key, words.view(np.int8))  # uint8 would not be compressed


def read_words(store: Store, words: ArrayRef) -> PackedWords:
    if words.dtype != "str":
        return read_array(store, words).view(np.uint8)
    chunks = (pack_words(chunk.tolist()) for chunk in ArrayReader(store, words).chunks())
    return np.concatenate([pack_words([]), *chunks])


def piece_ids(store: Store, piece: Piece) -> NDArray[np.int32]:
    ids = read_array(store, piece.ids)
    if piece.spans:
        return np.concatenate([ids[start:stop] for start, stop in piece.spans])
    return ids


def word_frequencies(store: Store, piece: Dictionary) -> NDArray[Any]:
    if not (isinstance(piece, Piece) and piece.spans):
        return read_array(store, piece.frequencies)
    ids = piece_ids(store, piece)
    return np.bincount(ids[ids != LINE_END], minlength=piece.size)


def capitalised_words(store: Store, piece: Piece) -> NDArray[np.bool_]:
    if piece.capitals is None:
        return np.zeros(piece.size, np.bool_)
    return read_array(store, piece.capitals) > 0


def word_capitals(store: Store, piece: Dictionary) -> NDArray[Any]:
    if piece.capitals is None:
        return np.zeros(piece.size, np.int64)
    if isinstance(piece, Piece) and piece.spans:
        return word_frequencies(store, piece) * capitalised_words(store, piece)
    return read_array(store, piece.capitals)


def translate(store: Store, piece: Piece, word_ids: WordIds) -> NDArray[np.int32]:
    """A piece's tokens as vocabulary ids, with its line ends and without unknown words."""
    if piece.is_translated:
        return piece_ids(store, piece)
    return word_ids.translate(read_words(store, piece.words), piece_ids(store, piece))


def translated_pieces(
    store: Store, sources: list[KeptSource], word_ids: WordIds
) -> Iterator[NDArray[np.int32]]:
    for piece in pieces_of(store, sources):
        yield translate(store, piece, word_ids)
