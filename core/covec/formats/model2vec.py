"""`--format model2vec`: a folder that model2vec and sentence-transformers load without covec.

Those average one row for each token, so all else that `embed` does is folded into the rows.
"""

import json
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tokenizers
from safetensors.numpy import save

from covec.contract.errors import BadInputError
from covec.formats.exported import ExportedVersion
from covec.formats.model_card import limitations, model_card
from covec.formats.tokenizer_json import word_tokenizer
from covec.model.documents import DocumentSearcher
from covec.model.exact import Matrix
from covec.model.pooling import Pooler
from covec.model.sums import weighted_sums
from covec.model.tables import Tables
from covec.model.vocabulary import MISSING
from covec.store.documents import has_documents
from covec.store.quantization import quantize
from covec.text.bulk import gathered

MODEL2VEC_FILES = (
    "model.safetensors",
    "tokenizer.json",
    "config.json",
    "modules.json",
    "README.md",
)

_MODULES = [
    {"idx": 0, "name": "0", "path": ".", "type": "sentence_transformers.models.StaticEmbedding"},
    {
        "idx": 1,
        "name": "1",
        "path": "1_Normalize",
        "type": "sentence_transformers.models.Normalize",
    },
]
_ROWS_AT_ONCE = 8192

log = logging.getLogger(__name__)


class _Source(NamedTuple):
    words: list[str]
    rows_of: Callable[[list[str]], Matrix]  # what each adds to a text's vector


def _word_source(exported: ExportedVersion, tables: Tables) -> _Source:
    return _Source(exported.words, Pooler(tables, tables.reported.space).word_rows)


def _document_source(exported: ExportedVersion, tables: Tables) -> _Source:
    """tokenizer.json has no stemmer, so each word of the documents gets its stem's row."""
    analyzer = DocumentSearcher(tables).analyzer

    def rows_of(words: list[str]) -> Matrix:
        terms, places, starts = gathered(analyzer.terms_of_words(words))
        ids = np.array(tables.vocabulary.token_ids(terms), np.int64)
        rows = np.where((ids == MISSING)[:, None], 0, tables.vectors[ids])
        return weighted_sums(rows, places, starts, np.ones(len(places), np.float32))

    return _Source(exported.version.read("forms")[: exported.max_vocab].tolist(), rows_of)


def _tokenizer_and_words(
    exported: ExportedVersion, words: list[str]
) -> tuple[str, dict[int, str], int]:
    """The text of tokenizer.json, the word of each token id that has one, and the number of ids."""
    tokenizer = exported.version.description.tokenizer
    if tokenizer.definition is None:
        built, places = word_tokenizer(tokenizer, words)
        word_of = {number: words[place] for number, place in enumerate(places, 1)}
        return built.to_str(), word_of, len(places) + 1
    if exported.max_vocab:
        raise BadInputError(
            "model2vec needs a row for every token of the version's own tokenizer.json; "
            "drop --max-vocab"
        )
    ids = tokenizers.Tokenizer.from_str(tokenizer.definition).get_vocab()
    word_of = {ids[word]: word for word in words if word in ids}
    return tokenizer.definition, word_of, max(ids.values()) + 1


def _tensors(
    source: _Source, word_of: dict[int, str], size: int, exported: ExportedVersion
) -> dict[str, Any]:
    """A token with no word gets zeros. Both libraries multiply a row by its entry in `weights`."""
    embeddings = np.zeros((size, exported.version.dim), exported.dtype)
    weights, ids = np.zeros(size, np.float32), list(word_of)
    for start in range(0, len(ids), _ROWS_AT_ONCE):
        batch = ids[start : start + _ROWS_AT_ONCE]
        rows = source.rows_of([word_of[number] for number in batch])
        embeddings[batch], scales = quantize(rows, exported.dtype)
        weights[batch] = 1 if scales is None else scales
    return {"embeddings": embeddings} | ({"weights": weights} if exported.dtype == "int8" else {})


def write_model2vec(folder: Path, exported: ExportedVersion) -> None:
    version = exported.version
    tables = Tables(version, exported.vectors_kind, mapped=False)
    source = (_document_source if has_documents(version) else _word_source)(exported, tables)
    tokenizer, word_of, size = _tokenizer_and_words(exported, source.words)
    config = {
        "model_type": "model2vec",
        "architectures": ["StaticModel"],
        "hidden_dim": version.dim,
        "embedding_dtype": exported.dtype,
        "normalize": True,
        "max_length": None,  # or a text would be cut after 512 tokens
    }
    limits = limitations(exported)
    texts = [tokenizer, json.dumps(config, indent=1), json.dumps(_MODULES, indent=1)]
    texts.append(model_card(exported, len(word_of), limits))
    contents = [save(_tensors(source, word_of, size, exported)), *map(str.encode, texts)]
    for name, content in zip(MODEL2VEC_FILES, contents, strict=True):
        (folder / name).write_bytes(content)
    log.info("The folder takes %.2f MB", sum(map(len, contents)) / 1e6)
    log.info("The model differs from covec in these ways, which its README.md lists too:")
    for limit in limits:
        log.info("- %s", limit)
