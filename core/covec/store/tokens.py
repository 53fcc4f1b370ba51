"""Kept tokens: text as pieces of int32 ids, each piece with its own dictionary.

`tokens/<id>/` holds the pieces of one source. Small files share one id and one piece, and each
such source has the `span` of its tokens there.
"""

import itertools
from collections.abc import Iterator
from typing import Any, NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

from covec.contract.errors import NotFoundError
from covec.store.arrays import ArrayRef, read_array
from covec.store.files import Document, Store

LINE_END = -1


class Piece(TypedDict):
    """A stretch of a source. Its last line goes on in the next piece unless it has ended."""

    ids: ArrayRef  # int32: places in `words`, or LINE_END
    words: ArrayRef  # text
    frequencies: ArrayRef  # int64, for each of `words`
    lines: int  # the line ends in `ids`
    spans: NotRequired[list[list[int]]]  # the stretches of `ids` in use, for a shared piece


def manifest_key(tokens_id: str) -> str:
    return f"tokens/{tokens_id}/manifest.json"


def pieces_of(store: Store, sources: list[Document]) -> Iterator[Piece]:
    """The pieces of `Counts.sources`, in order. Each source ends with a line end."""
    for tokens_id, group in itertools.groupby(sources, lambda source: source["id"]):
        sharing = list(group)
        manifest = store.find(manifest_key(tokens_id))
        if manifest is None:
            raise NotFoundError(
                f"{store} no longer keeps the tokens of {sharing[0]['address']}; "
                "train again from the whole corpus"
            )
        for piece in manifest["pieces"]:
            if "span" in sharing[0]:
                piece["spans"] = [source["span"] for source in sharing]
            yield piece


def _ids(store: Store, piece: Piece) -> NDArray[np.int32]:
    ids = read_array(store, piece["ids"])
    if "spans" in piece:
        return np.concatenate([ids[start:stop] for start, stop in piece["spans"]])
    return ids


def word_frequencies(store: Store, piece: Piece) -> NDArray[Any]:
    if "spans" not in piece:
        return read_array(store, piece["frequencies"])
    ids = _ids(store, piece)
    return np.bincount(ids[ids != LINE_END], minlength=piece["words"]["shape"][0])


def translate(store: Store, piece: Piece, word_ids: dict[str, int]) -> NDArray[np.int32]:
    """A piece's tokens as vocabulary ids, with its line ends and without unknown words."""
    unknown = -2
    words = read_array(store, piece["words"]).tolist()
    # LINE_END indexes the last entry.
    table = np.array([*map(word_ids.get, words, itertools.repeat(unknown)), LINE_END], np.int32)
    ids = table[_ids(store, piece)]
    return ids[ids != unknown]


def translated_pieces(
    store: Store, sources: list[Document], word_ids: dict[str, int]
) -> Iterator[NDArray[np.int32]]:
    for piece in pieces_of(store, sources):
        yield translate(store, piece, word_ids)
