"""The compression that a file's name states, and the library that handles it."""

import bz2
import gzip
import io
import lzma
import sys
import zipfile
import zlib
from pathlib import PurePosixPath
from typing import IO, Any

from isal import igzip, isal_zlib

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ZIP = ".zip"
COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst", ZIP)
# What a decompressor raises for content that is cut short, or is not of its kind.
DAMAGE_ERRORS: tuple[Any, ...] = (
    EOFError,
    OSError,
    lzma.LZMAError,
    zlib.error,
    isal_zlib.error,
    zipfile.BadZipFile,
    zstd.ZstdError,
)


def compression_of(file_name: str) -> str | None:
    suffix = PurePosixPath(file_name).suffix.lower()
    return suffix if suffix in COMPRESSIONS else None


def decompressing(stream: IO[bytes], compression: str) -> Any:
    if compression in (".bz2", ".xz"):
        return (bz2 if compression == ".bz2" else lzma).open(stream)
    if compression == ".zst":
        # `zstd --long=31` needs a window of 2 GB, which decoders allow only when asked.
        limit = zstd.DecompressionParameter.window_log_max
        return zstd.ZstdFile(stream, options={limit: limit.bounds()[1]})
    return igzip.open(stream)  # four times as fast as the gzip module


def compressing(stream: IO[bytes], compression: str) -> Any:
    if compression in (".bz2", ".xz"):
        return (bz2 if compression == ".bz2" else lzma).open(stream, "wb")
    if compression == ".gz":
        return _Gzip("", "wb", 6, stream, mtime=0)
    import pyarrow as pa

    return pa.CompressedOutputStream(pa.PythonFile(stream, "w"), "zstd")


class _Gzip(gzip.GzipFile):
    def seek(self, offset: int, whence: int = 0) -> int:
        # GzipFile seeks forward only, which would pass zipfile's test and then fail it.
        raise io.UnsupportedOperation("seek")
