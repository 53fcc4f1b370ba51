"""NumPy archives, a member at a time and without pickles."""

import zipfile
from collections.abc import Iterable
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from covec.formats.outgoing import FACTORS, Outgoing, require_writable
from covec.formats.source import BLOCK_BYTES


def _write_member(
    archive: zipfile.ZipFile,
    name: str,
    shape: list[int],
    dtype: np.dtype[Any],
    chunks: Iterable[NDArray[Any]],
) -> None:
    header = {"descr": dtype.str, "fortran_order": False, "shape": tuple(shape)}
    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
        np.lib.format.write_array_header_1_0(member, header)
        for chunk in chunks:
            member.write(chunk.tobytes())


def write_npz(file: IO[bytes], outgoing: Outgoing) -> None:
    words, arrays = outgoing.words, outgoing.version.arrays
    # A Unicode array pads with NUL, so it would drop one from the end of a word.
    require_writable(words, r"\x00\Z", "npz", "parquet")
    text = np.dtype(f"<U{max(1, *map(len, words))}")
    step = BLOCK_BYTES // text.itemsize
    with zipfile.ZipFile(file, "w") as archive:
        padded = (np.array(words[at : at + step], text) for at in range(0, len(words), step))
        _write_member(archive, "words", [len(words)], text, padded)
        for name in ("vectors", "counts", *FACTORS):
            if ref := arrays.get(name):
                chunks = outgoing.vectors() if name == "vectors" else outgoing.chunks(name)
                _write_member(archive, name, ref["shape"], np.dtype(ref["dtype"]), chunks)
