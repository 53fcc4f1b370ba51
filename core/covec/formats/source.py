"""A user's file as blocks of bytes or lines, and the messages that say what is wrong with it."""

import bz2
import codecs
import contextlib
import gzip
import io
import lzma
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import IO, Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from covec.contract.errors import BadInputError, CovecError

BLOCK_BYTES = 2 << 20
MAX_LINE_BYTES = 2 << 20
MAX_WORD_BYTES = 4096
_HEAD_BYTES = 4096


class _Gzip(gzip.GzipFile):
    def seek(self, offset: int, whence: int = 0) -> int:
        # GzipFile seeks forward only, which would pass zipfile's test and then fail it.
        raise io.UnsupportedOperation("seek")


def _zstd(file: IO[bytes], mode: str) -> Any:
    # Arrow reports a truncated frame, where the zstandard package just stops reading.
    import pyarrow as pa

    stream = pa.CompressedInputStream if mode == "rb" else pa.CompressedOutputStream
    return stream(pa.PythonFile(file, mode[0]), "zstd")


COMPRESSIONS: dict[str, Callable[[IO[bytes], str], Any]] = {
    ".gz": lambda file, mode: _Gzip("", mode, 6, file, mtime=0),
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _zstd,
}

_NPZ = rb"PK\x03\x04.{26}\w+\.npy"
_SIGNATURES = {
    _NPZ: "it is a NumPy archive; use --format npz",
    rb"PK\x03\x04": "it is a zip archive; unpack it, or give a member as zip://MEMBER::FILE",
    rb"\x1f\x8b\x08|BZh[1-9]1AY|\xfd7zXZ\x00|\x28\xb5\x2f\xfd": (
        "it is compressed; unpack it, or end its name with .gz, .bz2, .xz or .zst"
    ),
    rb"\x80[\x04\x05]\x95|\x80[\x02\x03]cgensim": (
        "it is a pickle; write it again with gensim's save_word2vec_format"
    ),
    rb"\xba\x16\x4f\x2f": "it is a fastText model; import its .vec file as --format word2vec",
    rb"\x93NUMPY": "it is one NumPy array; save `words` and `vectors` with numpy.savez",
    rb"PAR1\x15": "it is Parquet; save `words` and `vectors` with numpy.savez",
    rb"\xff\xfe(.\x00){2}|\xfe\xff(\x00.){2}": "it is UTF-16 text; save it as UTF-8",
    rb"(?i)\s*<(!doctype )?html[ >]": "it is a web page; check its address",
}


def locate(address: str) -> tuple[fsspec.AbstractFileSystem, str]:
    if "://" in address:
        return fsspec.url_to_fs(address)
    return LocalFileSystem(), os.path.abspath(os.path.expanduser(address))


@contextlib.contextmanager
def _open(address: str) -> Iterator[IO[bytes]]:
    fs, path = locate(address)  # held to the end: an archive closes with its file system
    if isinstance(fs, LocalFileSystem):
        is_stdin = address == "-"
        # Not through fsspec, which seeks, as a pipe cannot.
        with open(0 if is_stdin else path, "rb", closefd=not is_stdin) as file:
            yield file
    else:
        # Block size 0 streams, so a web server need not support ranges.
        options = {"block_size": 0} if path.startswith(("http://", "https://")) else {}
        with fs.open(path, "rb", **options) as file:
            yield file


def compression_of(address: str) -> Callable[[IO[bytes], str], Any] | None:
    name = address.partition("::")[0].partition("?")[0] if "://" in address else address
    return COMPRESSIONS.get(os.path.splitext(name)[1].lower())


def without_secrets(address: str) -> str:
    """An address fit for messages and manifests: no password, and no signed query."""
    return re.sub(r"(?<=://)[^/@]*@|\?.*", "", address) if "://" in address else address


def quoted(text: str | bytes) -> str:
    text = text.decode(errors="replace") if isinstance(text, bytes) else text
    return repr(text if len(text) <= 40 else text[:40] + "…")


@dataclass
class Source:
    address: str
    format: str
    encoding: str = "utf-8"
    errors: str = "strict"
    head: bytes = field(default=b"", init=False)  # the first bytes, once reading has begun
    is_unterminated: bool = field(default=False, init=False)  # the last line has no line feed

    def __post_init__(self) -> None:
        try:
            usable = b"a 1\n".decode(self.encoding) == "a 1\n"
        except (LookupError, UnicodeError):
            usable = False
        if not usable:
            raise BadInputError(
                f"--encoding {self.encoding} is unknown or does not extend ASCII; "
                "save the file as UTF-8"
            )

    def __str__(self) -> str:
        return "standard input" if self.address == "-" else without_secrets(self.address)

    def refusal(self, place: str, problem: str) -> BadInputError:
        """The error for a fault, which may only be the symptom of a file in another format."""
        return self._foreign() or BadInputError(f"{self}, {place}: {problem}")

    def mismatch(self, reason: str) -> BadInputError:
        return self._foreign() or self._not_this_format(reason)

    def require_known_kind(self) -> None:
        """For layouts so bare that another kind of file could pass for them."""
        if error := self._foreign():
            raise error

    def _foreign(self) -> BadInputError | None:
        for signature, reason in _SIGNATURES.items():
            if re.match(signature, self.head, re.DOTALL):
                is_wanted = signature == _NPZ and self.format == "npz"
                return None if is_wanted else self._not_this_format(reason)
        return None

    def _not_this_format(self, reason: str) -> BadInputError:
        return BadInputError(f"{self} is not in the {self.format} format: {reason}")

    @property
    def looks_binary(self) -> bool:
        return re.search(rb"[\x00-\x08\x0e-\x1f\xf8-\xff]", self.head) is not None

    def word(self, raw: bytes, unit: str, number: int) -> str:
        if not 0 < len(raw) <= MAX_WORD_BYTES:
            problem = f"the word {quoted(raw)} does not have 1 to {MAX_WORD_BYTES} bytes"
            raise self.refusal(f"{unit} {number}", problem)
        try:
            return raw.decode(self.encoding, self.errors)
        except UnicodeError:
            problem = f"the word {quoted(raw)} is not {self.encoding}; save the file as UTF-8"
            if self.format != "word list":
                problem += ", or give --encoding or --encoding-errors replace"
            raise self.refusal(f"{unit} {number}", problem) from None

    def blocks(self) -> Iterator[bytes]:
        done = 0
        try:
            with _open(self.address) as raw:
                decompress = compression_of(self.address)
                file = decompress(raw, "rb") if decompress else raw
                while block := file.read(BLOCK_BYTES):
                    self.head += block[: _HEAD_BYTES - len(self.head)]
                    done += len(block)
                    yield block
        except (CovecError, MemoryError):
            raise
        except Exception as error:  # each file system and codec has exceptions of its own
            raise self._unreadable(error, done) from error
        if not done:
            raise BadInputError(f"{self} is empty")

    def _unreadable(self, error: Exception, done: int) -> BadInputError:
        if isinstance(error, FileNotFoundError):
            return BadInputError(f"cannot find {self}; check the path")
        reason = str(getattr(error, "strerror", None) or error).replace(self.address, str(self))
        place = f" beyond byte {done}" if done else ""
        return BadInputError(f"cannot read {self}{place}: {reason}")

    def lines(self) -> Iterator[list[tuple[int, bytes]]]:
        """Batches of the lines that are not blank, with their numbers. Only LF ends a line."""
        number, rest = 1, b""
        for block in self.blocks():
            *lines, rest = (rest + block).split(b"\n")
            if lines and number == 1:
                lines[0] = lines[0].removeprefix(codecs.BOM_UTF8)
            if batch := [item for item in enumerate(lines, number) if item[1].strip()]:
                yield batch
            number += len(lines)
            if len(rest) > MAX_LINE_BYTES:
                raise self.mismatch(f"line {number} is over the limit of {MAX_LINE_BYTES} bytes")
        rest = rest.removeprefix(codecs.BOM_UTF8) if number == 1 else rest
        if rest.strip():
            self.is_unterminated = True
            yield [(number, rest)]

    @contextlib.contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """The file itself if it is local and plain, and otherwise a temporary copy."""
        path = os.path.expanduser(self.address)
        if path != "-" and os.path.isfile(path) and not compression_of(path):
            next(self.blocks())  # names what makes it unreadable, and takes its head
            with open(path, "rb") as file:
                yield file
            return
        with tempfile.TemporaryFile() as copy:
            copy.writelines(self.blocks())
            copy.seek(0)
            yield copy
