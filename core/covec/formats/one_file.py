"""`--format covec`: a store with one version and the named sets, as an uncompressed ZIP file."""

import tempfile
import zipfile
from collections.abc import Collection, Iterator
from dataclasses import fields, replace
from typing import IO, Any

from covec.contract.errors import BadInputError
from covec.formats.exported import FACTORS, ExportedVersion
from covec.io.termination import cleaning_up_on_termination
from covec.model.objective import EARLIER
from covec.model.whitening import WHITENING, whitening_of
from covec.store.adapted import ADAPTED_COUNTS, ADAPTED_SOURCES
from covec.store.archive import ArchiveFileSystem
from covec.store.arrays import TEXT, ArrayRef, ArrayWriter, write_array
from covec.store.files import MARKER, Store
from covec.store.versions import Manifest, Version, folder_of, point_to

_BY_WORD = {"words", "vectors", "counts", "row_sums", "column_sums", ADAPTED_COUNTS}
_BY_WORD |= {*FACTORS, *EARLIER}
# Any other array may hold word ids, which --max-vocab would make wrong.
_WITHOUT_WORD_IDS = ("ngrams", "ngram_vectors", WHITENING, ADAPTED_SOURCES)


class StoreInMemory(Store):
    """The bytes of an exported file, as a read-only store."""

    def __init__(self, content: bytes) -> None:
        self.content, self.is_local = content, False
        self.url = self.root = "memory"
        self.fs = ArchiveFileSystem(self.root, content)

    def __reduce__(self) -> tuple[Any, ...]:
        return StoreInMemory, (self.content,)


def _keys(store: Store, prefix: str) -> list[str]:
    with store.naming_failures("list", prefix):
        paths = store.fs.find(store.path(prefix))
    root = store.fs._strip_protocol(store.root)
    keys = (path.removeprefix(root).lstrip("/") for path in sorted(paths))
    return [key for key in keys if "/." not in key]  # not another writer's drafts


def _shrunk_arrays(
    exported: ExportedVersion, names: list[str], scratch: Store
) -> Iterator[tuple[str, ArrayRef]]:
    """Write the arrays that `--dtype` or `--max-vocab` change, and yield their new entries."""
    version = exported.version
    is_cut, prefix = exported.size < version.size, f"{folder_of(version.number)}/exported"
    if is_cut and (others := set(names) - {*_BY_WORD, *_WITHOUT_WORD_IDS}):
        raise BadInputError(
            f"--max-vocab cannot cut version {version.number}, whose array {min(others)!r} "
            "needs every word; drop it, or give it to `covec train`"
        )
    for name in names:
        ref, is_cut_here = version.arrays[name], is_cut and name in _BY_WORD
        is_matrix = ref.dtype == "float32" and ref.shape[1:] == (version.dim,)
        quantized = exported.dtype if is_matrix and exported.dtype != "float32" else None
        if is_cut_here or quantized:
            shape = (exported.size if is_cut_here else ref.length, *ref.shape[1:])
            dtype = TEXT if ref.dtype == "str" else ref.dtype
            writer = ArrayWriter(scratch, f"{prefix}/{name}", shape, dtype, quantized=quantized)
            for rows in exported.chunks(name) if is_cut_here else version.chunks(name):
                writer.append(rows)
            yield name, writer.finish()
    if is_cut and WHITENING not in names:  # or the remaining words would give another
        yield WHITENING, write_array(scratch, f"{prefix}/{WHITENING}", whitening_of(version))


def _copied_keys(version: Version, arrays: list[str]) -> list[str]:
    """Those of these arrays, of the version's other files, and of the store's sets."""
    folder = folder_of(version.number)
    of_arrays = (f"{ref.key}/" for ref in version.arrays.values())
    skipped = (f"{folder}/manifest.json", f"{folder}/claim.json", *of_arrays)
    keys = [key for key in _keys(version.store, folder) if not key.startswith(skipped)]
    for name in arrays:
        for _ in version.chunks(name):  # reading verifies it
            pass
        keys += _keys(version.store, version.arrays[name].key)
    return keys + _keys(version.store, "sets")


def write_one_file(file: IO[bytes], exported: ExportedVersion, omit: Collection[str] = ()) -> None:
    """`omit` names arrays to leave out."""
    version = exported.version
    names = [name for name in version.arrays if name not in omit]
    with cleaning_up_on_termination(), tempfile.TemporaryDirectory(prefix="covec-") as folder:
        scratch = Store(folder)
        scratch.prepare()
        shrunk = dict(_shrunk_arrays(exported, names, scratch))
        record = {field.name: getattr(version, field.name) for field in fields(Manifest)}
        record["arrays"] = {name: version.arrays[name] for name in names} | shrunk
        record["description"] = replace(version.description, counts=None)  # they stay behind
        scratch.create(f"{folder_of(version.number)}/manifest.json", Manifest(**record))
        point_to(replace(version, store=scratch), lambda: None)

        copied = _copied_keys(version, [name for name in names if name not in shrunk])
        # The marker comes first, as that is how the file is recognised.
        sources = dict.fromkeys([MARKER, *_keys(scratch, "")], scratch)
        with zipfile.ZipFile(file, "w") as archive:
            for key, store in (sources | dict.fromkeys(copied, version.store)).items():
                member = zipfile.ZipInfo(key)
                member.external_attr = 0o644 << 16
                archive.writestr(member, store.read_bytes(key))
