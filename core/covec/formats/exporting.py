"""`covec export`: checks the options, and calls the format's writer on an atomic output."""

import logging
import os
import re
from numbers import Integral

from covec.contract.errors import BadInputError, NotFoundError
from covec.formats.binary import write_glove_binary, write_word2vec_binary
from covec.formats.cooccurrence import write_cooccurrence
from covec.formats.exported import ExportedVersion, most_frequent
from covec.formats.model2vec import MODEL2VEC_FILES, write_model2vec
from covec.formats.names import DTYPES, EXPORT_FORMATS, FORMATS_BY_DTYPE, MIN_COSINE, require_choice
from covec.formats.npz import write_npz
from covec.formats.one_file import write_one_file
from covec.formats.synonyms import write_synonyms
from covec.formats.tables import PROJECTOR_FILES, write_parquet, write_projector
from covec.formats.text import write_glove, write_word2vec
from covec.formats.vocab import Vocabulary, kept_vocabulary, stored_vocabulary, write_vocab
from covec.io.addresses import file_name_of
from covec.io.compression import ZIP, compression_of
from covec.io.output import whole_file, whole_folder
from covec.settings.declaring import Location
from covec.settings.training import VECTORS
from covec.store.arrays import read_array
from covec.store.counts import Counts, latest_counts_id, open_counts
from covec.store.files import Store
from covec.store.versions import current_number, open_target

_WRITERS = {
    "glove": write_glove,
    "word2vec": write_word2vec,
    "word2vec-binary": write_word2vec_binary,
    "npz": write_npz,
    "parquet": write_parquet,
    "covec": write_one_file,
}
_FOLDER_WRITERS = {
    "projector": (write_projector, PROJECTOR_FILES),
    "model2vec": (write_model2vec, MODEL2VEC_FILES),
}

log = logging.getLogger(__name__)


def export(
    target: Location,
    out: Location,
    format: str,
    *,
    vectors: str | None = None,
    min_cosine: float | None = None,
    dtype: str = "float32",
    max_vocab: int | None = None,
) -> None:
    """Write `STORE[@VERSION]` to a path or URL, in another tool's format or as one covec file.

    Without a version, `vocab` and `cooccurrence` come from the store's latest counts, and the
    other formats from its current version. `vectors` is "word" for W, or "sum" for W + C.
    `min_cosine` is how close the words of `solr-synonyms` must be. `dtype` may be "float16" or
    "int8", and `max_vocab` keeps only that many of the most frequent words.
    """
    target, out = os.fspath(target), os.fspath(out)
    _check_options(format, vectors, min_cosine, dtype, max_vocab)
    if format == "covec" and compression_of(file_name_of(out)) not in (None, ZIP):
        raise BadInputError("a covec file is read in place, so it cannot be compressed; rename OUT")
    if format == "vocab":
        vocabulary = _vocabulary(target).limited_to(max_vocab)
        with whole_file(out) as file:
            write_vocab(file, vocabulary)
        return
    if format == "cooccurrence":
        store, counts = _counts(target)
        kept = most_frequent(read_array(store, counts.frequencies), max_vocab)
        with whole_file(out) as file:
            write_cooccurrence(file, store, counts, kept)
        return
    exported = ExportedVersion(open_target(target), vectors, dtype, max_vocab)
    if format == "glove-binary":
        _export_factors(exported, out)
    elif format in _FOLDER_WRITERS:
        write_folder, names = _FOLDER_WRITERS[format]
        with whole_folder(out, names) as folder:
            write_folder(folder, exported)
    elif format == "solr-synonyms":
        with whole_file(out) as file:
            write_synonyms(file, exported, min_cosine or MIN_COSINE)
    else:
        with whole_file(out) as file:
            _WRITERS[format](file, exported)


def _check_options(
    format: str, vectors: str | None, min_cosine: float | None, dtype: str, max_vocab: int | None
) -> None:
    require_choice("format", format, EXPORT_FORMATS)
    require_choice("vectors", vectors, (None, *VECTORS))
    require_choice("dtype", dtype, DTYPES)
    if vectors and format in ("vocab", "cooccurrence", "glove-binary", "covec"):
        raise BadInputError(f"--vectors does not apply to {format}; drop it")
    if min_cosine is not None and (format != "solr-synonyms" or not 0 < min_cosine <= 1):
        raise BadInputError("--min-cosine is for --format solr-synonyms, above 0 and at most 1")
    if format not in (holders := FORMATS_BY_DTYPE.get(dtype, EXPORT_FORMATS)):
        raise BadInputError(
            f"the {format} format cannot hold --dtype {dtype}; "
            f"drop it, or choose one of {', '.join(holders)}"
        )
    if max_vocab is not None and not (isinstance(max_vocab, Integral) and max_vocab >= 1):
        raise BadInputError(f"--max-vocab must be a whole number from 1, not {max_vocab!r}")


def _names_version(target: str) -> bool:
    return re.search(r".@[0-9]+\Z", target) is not None


def _counts(target: str) -> tuple[Store, Counts]:
    if _names_version(target):
        version = open_target(target)
        if counts := version.find_counts():
            return version.store, counts
        raise NotFoundError(
            f"{version.store} keeps no counts for version {version.number}; "
            "export from a trained version, or count a corpus"
        )
    store = Store(target)
    counts = open_counts(store)
    if current_number(store) and (current := open_target(target)).description.counts != counts.id:
        log.warning(
            "these are the latest counts, not those of the current version; for that one, "
            "name %s@%d",
            target,
            current.number,
        )
    return store, counts


def _vocabulary(target: str) -> Vocabulary:
    if not _names_version(target):
        store = Store(target)
        if latest_counts_id(store):
            _, latest = _counts(target)
            return stored_vocabulary(store, latest.words, latest.frequencies)
        if not current_number(store) and (kept := kept_vocabulary(store)):
            return kept
    version = open_target(target)
    if counts := version.find_counts():
        return stored_vocabulary(version.store, counts.words, counts.frequencies)
    if "counts" not in version.arrays:
        raise BadInputError(
            f"version {version.number} has no word counts; import its vectors again with --vocab"
        )
    return stored_vocabulary(version.store, version.arrays["words"], version.arrays["counts"])


def _export_factors(exported: ExportedVersion, out: str) -> None:
    version = exported.version
    version.require_factors("glove-binary")
    counts = version.find_counts()
    words = exported.words
    if counts:
        listed = stored_vocabulary(version.store, counts.words, counts.frequencies)
        words = listed.limited_to(exported.max_vocab).words
        if exported.max_vocab:  # the limit counts the words that had no pairs too
            kept = len(set(words).intersection(exported.words))
            exported = ExportedVersion(version, max_vocab=kept)
    with whole_file(out) as file:
        write_glove_binary(file, exported, words)
    log.info(
        "glove-binary holds no words; export %s@%d as vocab to go with it",
        version.store,
        version.number,
    )
