"""Kept tokens: each source of text as pieces of int32 ids, each with its own dictionary."""

from collections.abc import Iterator
from typing import TypedDict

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


def manifest_key(tokens_id: str) -> str:
    return f"tokens/{tokens_id}/manifest.json"


def source_pieces(store: Store, source: Document) -> list[Piece]:
    """The pieces of one of `Counts.sources`, in order. The last ends with a line end."""
    manifest = store.find(manifest_key(source["id"]))
    if manifest is None:
        raise NotFoundError(
            f"{store} no longer keeps the tokens of {source['address']}; "
            "train again from the whole corpus"
        )
    return manifest["pieces"]


def translate(store: Store, piece: Piece, word_ids: dict[str, int]) -> NDArray[np.int32]:
    """A piece's tokens as vocabulary ids, with its line ends and without unknown words."""
    unknown = -2
    table = [word_ids.get(word, unknown) for word in read_array(store, piece["words"]).tolist()]
    # LINE_END indexes the last entry.
    ids = np.array([*table, LINE_END], np.int32).take(read_array(store, piece["ids"]))
    return ids[ids != unknown]


def translated_pieces(
    store: Store, sources: list[Document], word_ids: dict[str, int]
) -> Iterator[NDArray[np.int32]]:
    for source in sources:
        for piece in source_pieces(store, source):
            yield translate(store, piece, word_ids)
