"""NumPy archives, a member at a time and without pickles."""

import shutil
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from covec.contract.errors import BadInputError
from covec.formats.exported import FACTORS, ExportedVersion, require_writable
from covec.formats.foreign import ForeignFile
from covec.formats.staged import StagedVectors, require_shape, rows_per_block
from covec.store.quantization import quantize

_MATRICES = ("vectors", "W", "C")


class _Member:
    """An array, unpacked to disk. Mapping it holds its header to the bytes that are there."""

    def __init__(self, staged: StagedVectors, archive: zipfile.ZipFile, name: str) -> None:
        self._path = staged.scratch / "member.npy"
        with archive.open(f"{name}.npy") as member, self._path.open("wb") as copy:
            shutil.copyfileobj(member, copy)
        try:
            mapped = np.lib.format.open_memmap(self._path, "r")
        except (ValueError, OverflowError) as error:
            problem = "it is damaged, or has fewer rows than its header promises"
            if "Python objects" in str(error):
                problem = "it is a pickle; save words as np.array(words, dtype=str)"
            raise staged.source.refusal(f"array {name}", problem) from None
        self.shape, self.dtype = mapped.shape, mapped.dtype
        self._row_bytes = mapped.nbytes // max((1, *mapped.shape[:1]))

    def chunks(self) -> Iterator[tuple[range, NDArray[Any]]]:
        """Some rows at a time, with their numbers. A new map for each frees the last's pages."""
        step = rows_per_block(self._row_bytes)
        for start in range(0, self.shape[0], step):
            rows = np.array(np.lib.format.open_memmap(self._path, "r")[start : start + step])
            yield range(start + 1, start + len(rows) + 1), rows


def _read_words(staged: StagedVectors, member: _Member) -> None:
    source = staged.source
    if len(member.shape) != 1 or member.dtype.kind not in "USiu" or not member.dtype.itemsize:
        raise source.refusal("array words", "it is not a list of text or of whole numbers")
    decoder = source if member.dtype.kind == "S" else ForeignFile(source.address, source.format)
    for numbers, rows in member.chunks():
        for number, word in zip(numbers, rows.tolist(), strict=True):
            raw = word if isinstance(word, bytes) else str(word).encode(errors="surrogatepass")
            staged.words.append(decoder.word(raw, "row", number))


def _read_scales(staged: StagedVectors, archive: zipfile.ZipFile, name: str) -> NDArray[Any] | None:
    """What each row of a matrix of int8 is to be multiplied by, if the file says."""
    if name not in _MATRICES or f"{name}_scales.npy" not in archive.namelist():
        return None
    member = _Member(staged, archive, f"{name}_scales")
    if member.shape != (len(staged.words),) or member.dtype.kind != "f":
        raise staged.source.refusal(f"array {name}_scales", "it is not one float for each word")
    return np.concatenate([rows for _, rows in member.chunks()])


def _read_numbers(staged: StagedVectors, archive: zipfile.ZipFile, name: str) -> None:
    source, place = staged.source, f"array {name}"
    scales, member = _read_scales(staged, archive, name), _Member(staged, archive, name)
    shape: tuple[int, ...] = (len(staged.words),)
    if name in _MATRICES:  # the first of them sets the dimension
        shape += next((row.shape for row in staged.row_types.values()), member.shape[-1:])
    if member.shape != shape or member.dtype.kind not in "fiu":
        found = f"{member.dtype.name} of shape {member.shape}"
        raise source.refusal(place, f"it is {found}; a row of numbers for each word is {shape}")
    require_shape(source, place, shape[-1] if len(shape) > 1 else 1)
    for numbers, rows in member.chunks():
        if scales is not None:
            rows = rows * scales[numbers.start - 1 : numbers.stop - 1, None]
        if name != "counts":
            staged.add_floats(name, rows, f"{place}, row", numbers)
        elif (valid := (rows >= 0) & (rows < 2.0**63) & (rows == np.round(rows))).all():
            staged.add(name, rows.astype(np.int64))
        else:
            problem = "a count must be a whole number, 0 or more"
            raise source.refusal(f"{place}, row {numbers[valid.argmin()]}", problem)


def _read_members(staged: StagedVectors, archive: zipfile.ZipFile) -> None:
    source = staged.source
    names = {name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")}
    has_factors = names >= {"W", "C"}
    if "words" not in names or not ("vectors" in names or has_factors):
        held = ", ".join(name[:40] for name in archive.namelist()[:8]) or "nothing"
        raise source.mismatch(f"it needs `words`, and `vectors` or `W` and `C`, but holds {held}")
    if not has_factors and names & set(FACTORS):
        raise source.mismatch("it holds only some of the factors; save both `W` and `C`, or none")
    _read_words(staged, _Member(staged, archive, "words"))
    for name in ("vectors", *FACTORS, "counts"):
        if name in names and staged.words:
            _read_numbers(staged, archive, name)
        elif has_factors and name in ("b", "b_context"):  # skip-gram's factors have no biases
            staged.add(name, np.zeros(len(staged.words), np.float32))


def read_npz(staged: StagedVectors) -> None:
    source = staged.source
    with source.seekable() as file:
        if not source.head.startswith(b"PK"):
            raise source.mismatch("it is not an archive from numpy.savez")
        try:
            with zipfile.ZipFile(file) as archive:
                _read_members(staged, archive)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise BadInputError(f"{source} is cut short or damaged: {error}") from None


def _write_member(
    archive: zipfile.ZipFile,
    name: str,
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    chunks: Iterable[NDArray[Any]],
) -> None:
    header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
        np.lib.format.write_array_header_1_0(member, header)
        for chunk in chunks:
            member.write(chunk.tobytes())


def _write_matrix(archive: zipfile.ZipFile, name: str, exported: ExportedVersion) -> None:
    all_scales = []

    def chunks() -> Iterator[NDArray[Any]]:
        for rows in exported.chunks(name):
            values, scales = quantize(rows, exported.dtype)
            if scales is not None:
                all_scales.append(scales)
            yield values

    shape = exported.size, exported.version.dim
    _write_member(archive, name, shape, np.dtype(exported.dtype), chunks())
    if all_scales:
        _write_member(archive, f"{name}_scales", shape[:1], np.dtype(np.float32), all_scales)


def write_npz(file: IO[bytes], exported: ExportedVersion) -> None:
    words, arrays = exported.words, exported.version.arrays
    # A Unicode array pads with NUL, so it would drop one from the end of a word.
    require_writable(words, r"\x00\Z|\A\Z", "npz", "parquet")
    text = np.dtype(f"<U{max(1, *map(len, words))}")
    step = rows_per_block(text.itemsize)
    with zipfile.ZipFile(file, "w") as archive:
        padded = (np.array(words[at : at + step], text) for at in range(0, len(words), step))
        _write_member(archive, "words", (len(words),), text, padded)
        for name in ("vectors", "counts", *FACTORS):
            if name in _MATRICES and name in arrays:
                _write_matrix(archive, name, exported)
            elif ref := arrays.get(name):
                shape, dtype = (len(words),), np.dtype(ref.dtype)
                _write_member(archive, name, shape, dtype, exported.chunks(name))
