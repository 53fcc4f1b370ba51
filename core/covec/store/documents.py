"""The arrays of a version that searches documents.

Its `words`, `vectors` and `counts` are those of the terms that have a vector. It has N documents,
cut into P passages, which hold Z pairs of a passage and a term. Each array of ends divides another
one: item i is at [ends[i - 1], ends[i]).

    terms                text (T,)        every term of the documents
    stop_words           text             words that are no term
    forms, form_terms    text, int32      words as written, commonest first, and their `words` rows
    document_ids         text (N,)
    document_ends        int64 (N,)       in the passages
    text                 int8             all the documents in UTF-8, end to end
    passage_ends         int64 (P,)       in `text`
    passage_vectors      float16 (P, d)   of length one, or zero
    passage_norms        float32 (P,)     their lengths before that scaling
    posting_ends         int64 (P,)       in the two arrays below
    posting_terms        int32 (Z,)       rows of `terms`
    posting_counts       uint16 (Z,)      the term's occurrences in the passage
"""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covec.contract.errors import BadInputError
from covec.settings.documents import DOCUMENT_DIM, DOCUMENT_VOCAB, Analysis, DocumentLayout
from covec.settings.reading import Reading
from covec.store.records import from_json
from covec.store.versions import Version


@dataclass(frozen=True, kw_only=True)
class DocumentSettings(DocumentLayout, Analysis):
    """What such a version has among its settings."""

    reading: Reading = field(default_factory=Reading)  # for later updates
    root: str = ""  # the folder from which ids name files
    has_markdown: bool = False  # if so, a text file is one document unless the user says otherwise
    dim: int = DOCUMENT_DIM
    max_vocab: int = DOCUMENT_VOCAB  # terms with a vector
    seed: int = 0
    fitted_documents: int = 0  # how many there were when the space began
    input_digest: str = ""  # of what the job was given, by which a repeated update is known


@dataclass(frozen=True)
class Indexing:
    """What a job's request says about documents."""

    settings: DocumentSettings  # those that its version will have
    layout: DocumentLayout  # of this job's files
    removed_ids: list[str] = field(default_factory=list)
    removed_patterns: list[str] = field(default_factory=list)


def has_documents(version: Version) -> bool:
    return "document_ids" in version.arrays


def require_documents(version: Version) -> None:
    if not has_documents(version):
        raise BadInputError(
            f"version {version.number} holds no documents to search; "
            "train one with --kind documents"
        )


def document_count(version: Version) -> int:
    return version.arrays["document_ids"].length


def document_settings(version: Version) -> DocumentSettings:
    return from_json(version.description.settings, DocumentSettings, f"version {version.number}")


def edges(ends: NDArray[Any]) -> NDArray[np.int64]:
    """With a zero in front, so that item i is at [edges[i], edges[i + 1])."""
    return np.concatenate([np.zeros(1, np.int64), ends])


def text_edges(version: Version) -> NDArray[np.int64]:
    """The documents' edges in `text`."""
    return edges(version.read("passage_ends"))[edges(version.read("document_ends"))]


def read_texts(version: Version, bounds: NDArray[np.int64]) -> list[str]:
    """The texts between consecutive ones of `text_edges`."""
    utf8 = version.reader("text").rows(int(bounds[0]), int(bounds[-1])).tobytes()
    return [utf8[start:stop].decode() for start, stop in pairwise((bounds - bounds[0]).tolist())]


def document_sizes(version: Version) -> list[dict[str, Any]]:
    """For `covec sources`: each document's id, by which an update removes it, and its size."""
    sizes = np.diff(text_edges(version)).tolist()
    passages = np.diff(edges(version.read("document_ends"))).tolist()
    rows = zip(version.read("document_ids").tolist(), sizes, passages, strict=True)
    return [{"id": id, "size": size, "passages": count} for id, size, count in rows]
