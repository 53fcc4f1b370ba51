"""The README.md of a model2vec export, which the Hugging Face Hub shows as its model card."""

from covec.formats.exported import ExportedVersion
from covec.formats.tokenizer_json import MAX_SPECIAL_KEYS
from covec.store.documents import has_documents
from covec.store.versions import Version

_CARD = """\
---
library_name: model2vec
pipeline_tag: sentence-similarity
tags:
- embeddings
- static-embeddings
- sentence-transformers
- covec
---

# Static text embeddings from covec

This model gives a text a vector of {dim} dimensions and length one, by adding up a row for each
of its tokens. It knows {size:,} tokens, stores their rows as {dtype}, and needs no GPU. {about}

## Use

Give the path of this folder, or its name on the Hub.

```python
from model2vec import StaticModel

vectors = StaticModel.from_pretrained("path/to/this/folder").encode(["A first text", "Another"])
```

```python
from sentence_transformers import SentenceTransformer

vectors = SentenceTransformer("path/to/this/folder").encode(["A first text", "Another"])
```

## Origin

It is version {number} of a covec store, made by `covec {origin}` on {date}, in the space
`{space}`. The corpus, its licence and its biases are the publisher's to describe here.

## Where it differs from covec

Its vectors are close to covec's but not equal, so do not mix the two in one index.

{limits}
"""
_WORDS = (
    "The rows have covec's `weighted` pooling folded in: they are centred and whitened, and "
    "common words weigh less."
)
_DOCUMENTS = (
    "It was fitted to a collection of documents, for search: embed documents and queries alike, "
    "and rank by cosine."
)
_DOCUMENT_LIMITS = [
    "It holds no documents and no keyword index, so it gives only the vectors' half of a search.",
    "A word that the documents do not have in that very form adds nothing; covec would stem it.",
    "A repeated word counts each time, where covec takes the logarithm of its count.",
]


def _word_limits(version: Version) -> list[str]:
    instead = "spells it from its n-grams" if "ngrams" in version.arrays else "matches it by name"
    return [
        f"An unknown word adds nothing to a text, where covec {instead}.",
        "Shared stems count as in a text of ten tokens; covec lowers that for other lengths.",
    ]


def limitations(exported: ExportedVersion) -> list[str]:
    """What of this version a model2vec folder cannot carry."""
    version, max_vocab = exported.version, exported.max_vocab
    tokenizer, is_of_documents = version.description.tokenizer, has_documents(version)
    limits = _DOCUMENT_LIMITS.copy() if is_of_documents else _word_limits(version)
    size = version.arrays["forms" if is_of_documents else "words"].length
    if max_vocab and max_vocab < size:
        limits.append(f"Only the {max_vocab:,} most frequent of {size:,} words are known.")
    if len(tokenizer.phrases) > MAX_SPECIAL_KEYS or (
        tokenizer.unlisted_phrases and exported.size > MAX_SPECIAL_KEYS
    ):
        limits.append(f"At most {MAX_SPECIAL_KEYS:,} phrases are joined.")
    if tokenizer.makes_words and tokenizer.revision > 1:
        limits.append("All of NFKC is applied, so km² is read as km2, which covec keeps apart.")
    if tokenizer.segments:
        limits.append(
            "Scripts without spaces are cut at the longest known word, and not by ICU's "
            "dictionaries, so some tokens differ."
        )
    if tokenizer.definition is not None and tokenizer.phrases:
        limits.append("Phrases are not joined.")
    return limits


def model_card(exported: ExportedVersion, size: int, limits: list[str]) -> str:
    version = exported.version
    return _CARD.format(
        dim=version.dim,
        size=size,
        dtype=exported.dtype,
        about=_DOCUMENTS if has_documents(version) else _WORDS,
        number=version.number,
        origin=version.description.origin,
        date=version.created[:10],
        space=version.description.space,
        limits="\n".join(f"- {each}" for each in limits),
    )
