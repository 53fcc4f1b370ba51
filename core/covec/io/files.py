"""An open file as bytes, text or lines, with the place of whatever is wrong in it."""

import codecs
import gzip
import io
import os
import posixpath
import re
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import PurePosixPath
from typing import IO

from covec.contract.errors import BadInputError
from covec.io import content
from covec.io.addresses import STANDARD_STREAM, file_name_of, open_stored, reaching, shown
from covec.io.compression import DAMAGE_ERRORS, ZIP, compression_of, decompressing
from covec.io.lakehouse import check_lakehouse_files
from covec.io.listing import marker_in, skipped_names
from covec.io.notices import notify
from covec.settings.corpus_formats import FORMAT_BY_NAME, FORMAT_BY_SUFFIX
from covec.settings.declaring import Location
from covec.settings.reading import Reading

BLOCK_BYTES = 1 << 20
HEAD_BYTES = 16 << 10
MAX_ROW_LENGTH = 32_000_000  # characters; a row of a table has to be parsed whole

_CONTROL = re.compile(r"[\0-\x08\x0e-\x1a]")


@dataclass
class InputFile:
    """A file's decompressed content, or a part of it. It can be read once."""

    stream: IO[bytes]
    address: str
    name: str  # for messages
    file_name: str  # without the compression's suffix
    reading: Reading | None  # None where the user has no options for it: UTF-8, standard quoting
    can_seek: bool = False
    compression: str | None = None
    start: int = 0  # bytes, or Parquet's row groups
    stop: int | None = None  # None at the file's end
    stored: IO[bytes] | None = None  # as it is stored, where its position shows the progress

    @property
    def options(self) -> Reading:
        return self.reading or Reading()

    @property
    def stated_format(self) -> str | None:
        """A key of CORPUS_FORMATS, as --corpus-format or else the suffix says."""
        if self.options.corpus_format:
            return FORMAT_BY_NAME[self.options.corpus_format]
        return FORMAT_BY_SUFFIX.get(PurePosixPath(self.file_name).suffix[1:].lower())

    @property
    def format(self) -> str:
        """As stated, except that options for a table's columns make one of a .txt or .dat file."""
        stated, options = self.stated_format, self.options
        if options.corpus_format or stated not in (None, "text"):
            return stated or "text"
        columns = options.text_columns
        # A folder may hold both .txt files and tables with a named column.
        has_columns = columns and (stated is None or any(map(str.isdecimal, columns)))
        return "csv" if options.header or options.delimiter or has_columns else "text"

    def fault(self, line: int, problem: str) -> BadInputError:
        return BadInputError(f"{self.place(line)}: {problem}")

    def place(self, line: int) -> str:
        """Names a line of this part by its number in the whole file."""
        return f"{self.name}, line {self._lines_before + line}"

    @cached_property
    def _lines_before(self) -> int:  # only a message is worth the count
        if not self.start:
            return 0
        with open_file(self.address, Reading(encoding="latin-1")) as file:
            return sum(text.count("\n") for text in replace(file, stop=self.start)._decoded())

    @contextmanager
    def naming_failures(self) -> Iterator[None]:
        with reaching(self.address):
            try:
                yield
            except DAMAGE_ERRORS as error:
                if self.compression is None or is_failure_to_read(error):
                    raise
                raise BadInputError(
                    f"{self.name} is not a whole {self.compression} file ({error}); "
                    "copy it again, or rename it"
                ) from None

    @cached_property
    def head(self) -> bytes:
        """The whole file's first bytes."""
        with self.naming_failures():
            if self.can_seek:
                self.stream.seek(0)
            return self.stream.read(HEAD_BYTES)

    @cached_property
    def head_text(self) -> str:
        with io.TextIOWrapper(io.BytesIO(self.head), self._encoding, "replace") as text:
            try:
                return text.read().removeprefix("\ufeff")
            except UnicodeError:  # reading it will say where
                return ""

    @property
    def _encoding(self) -> str:
        return "utf-8" if self.options.is_utf8 else self.options.encoding

    def blocks(self) -> Iterator[bytes]:
        held = self.head  # a stream cannot give these again
        has_more = self.can_seek or len(held) == HEAD_BYTES
        if self.can_seek:
            held, _ = b"", self.stream.seek(self.start)
        left = float("inf") if self.stop is None else self.stop - self.start
        while size := int(min(BLOCK_BYTES, left)):
            block, held = held[:size], held[size:]
            if has_more and len(block) < size:
                with self.naming_failures():
                    block += self.stream.read(size - len(block))
            if not block:
                return
            left -= len(block)
            yield block

    @contextmanager
    def seekable(self, *, local: bool = False) -> Iterator[IO[bytes]]:
        """The whole content, through a temporary file if need be."""
        if self.head and self.can_seek and not (local and "://" in self.address):
            self.stream.seek(0)
            yield self.stream
            return
        with tempfile.TemporaryFile() as copy:
            copy.writelines(self.blocks())
            copy.seek(0)
            yield copy

    def text(self) -> Iterator[str]:
        """Non-empty blocks, without a byte-order mark and with line feeds for line ends."""
        if kind := content.binary_kind(self.head):
            raise BadInputError("{} is {}, not plain text; {}".format(self.name, *kind))
        # These are valid UTF-8, so UTF-16 would otherwise be read as nonsense.
        start = self.head_text[:512]
        if "\0" in start and len(_CONTROL.findall(start)) > max(2, len(start) // 4):
            fix = "name its encoding with --encoding" if self.reading else "save it as UTF-8"
            raise BadInputError(
                f"{self.name} is full of control bytes, not plain text; if it is UTF-16, {fix}"
            )
        return self._decoded()

    def _decoded(self) -> Iterator[str]:
        codec = codecs.getincrementaldecoder(self._encoding)(self.options.encoding_errors)
        decoder = io.IncrementalNewlineDecoder(None, translate=True)
        position, line, is_first = self.start, 1, self.start == 0
        for block in chain(self.blocks(), [b""]):
            position += len(block)
            try:
                text = codec.decode(block, final=not block)
            except UnicodeError as error:
                raise self._undecodable(error, decoder, position, line) from None
            if "\r" in text or decoder.getstate()[1]:  # it is slow to find that there is none
                text = decoder.decode(text, final=not block)
            if is_first and text:
                text, is_first = text.removeprefix("\ufeff"), False
            if text:
                line += text.count("\n")
                yield text

    def _undecodable(
        self, error: UnicodeError, decoder: io.IncrementalNewlineDecoder, position: int, line: int
    ) -> BadInputError:
        problem = f"the text is not {self.options.encoding} ({error})"
        if isinstance(error, UnicodeDecodeError):
            before = "\r" * (decoder.getstate()[1] & 1)
            before += error.object[: error.start].decode(error.encoding, "replace")
            line += before.count("\n") + before.count("\r") - before.count("\r\n")
            byte, offset = error.object[error.start], position - len(error.object) + error.start
            problem = f"byte 0x{byte:02x} at offset {offset} is not {self.options.encoding}"
        fix = "name the encoding with --encoding, or use --encoding-errors replace"
        return self.fault(line, f"{problem}; {fix if self.reading else 'save it as UTF-8'}")

    def line_blocks(self) -> Iterator[str]:
        """Blocks of whole lines. Each ends with a line feed, the last too."""
        line, length = 1, 0
        begun: list[str] = []
        for text in self.text():
            end = text.rfind("\n") + 1
            length += text.find("\n") if end else len(text)
            if length > MAX_ROW_LENGTH:
                limit = f"a row may hold {MAX_ROW_LENGTH:,} characters"
                raise self.fault(line, f"{limit}; split it, or use plain text")
            if end:
                yield "".join([*begun, text[:end]])
                line, begun, length = line + text.count("\n"), [], len(text) - end
            begun.append(text[end:])
        if length:
            yield "".join([*begun, "\n"])

    def lines(self) -> Iterator[str]:
        """Each line, without its end. Only CR and LF end one: a word may hold U+0085."""
        return chain.from_iterable(block[:-1].split("\n") for block in self.line_blocks())

    def whole_text(self, limit: int, fix: str) -> str:
        blocks, length = [], 0
        for text in self.text():
            blocks.append(text)
            if (length := length + len(text)) > limit:
                raise self.too_long(limit, fix)
        return "".join(blocks)

    def too_long(self, limit: int, fix: str) -> BadInputError:
        return BadInputError(f"{self.name} has over {limit:,} characters, the limit; {fix}")

    def require_list(self, kind: str) -> None:
        """For files of words, whose layout is so bare that other text could pass for them."""
        if content.is_web_page(self.head_text):
            raise BadInputError(f"{self.name} is a web page or XML, not {kind}; check its address")
        if content.is_json(self.head_text):
            raise BadInputError(
                f"{self.name} looks like JSON, not {kind}; end its name with .json, or convert it"
            )


def is_failure_to_read(error: Exception) -> bool:
    """Whether the system or the network failed. Parsers raise a bare OSError for a bad file."""
    is_bad_file = type(error) in (OSError, gzip.BadGzipFile)
    return isinstance(error, OSError) and bool(error.errno or not is_bad_file)


@contextmanager
def open_file(location: Location, reading: Reading | None = None) -> Iterator[InputFile]:
    """A path, a URL or -, decompressed as its name says. A zip archive stays as it is."""
    address = os.fspath(location)
    with open_stored(address) as stream:
        can_seek = address != STANDARD_STREAM and stream.seekable()
        file = InputFile(stream, address, shown(address), file_name_of(address), reading, can_seek)
        with _decompressed(file) as plain:
            plain.stored = stream if can_seek else None
            yield plain


@contextmanager
def _decompressed(file: InputFile) -> Iterator[InputFile]:
    compression = compression_of(file.file_name)
    if compression is None or compression == ZIP:
        yield file
        return
    with decompressing(file.stream, compression) as plain:
        file_name = file.file_name[: -len(compression)]
        yield InputFile(plain, file.address, file.name, file_name, file.reading, False, compression)


def members(file: InputFile) -> Iterator[InputFile]:
    """The files in a zip archive, in order of name, or else the file itself."""
    if compression_of(file.file_name) != ZIP:
        yield file
        return
    file.compression = ZIP
    with file.seekable() as whole:
        with file.naming_failures():
            archive = zipfile.ZipFile(whole)
        names = sorted(member.filename for member in archive.infolist() if not member.is_dir())
        if skipped := sorted(set(filter(None, map(marker_in, names)))):
            notify(file.name, f"skipped {skipped_names(skipped)}")
        data = [name for name in names if not marker_in(name)]
        if any(name.endswith(".parquet") for name in data):
            data = _without_lakehouse_metadata(file, whole, data)
        wanted = set(data)
        for member in sorted(archive.infolist(), key=lambda member: member.filename):
            if member.filename in wanted:
                with _open_member(file, archive, member) as opened:
                    yield opened


def _without_lakehouse_metadata(file: InputFile, archive: IO[bytes], names: list[str]) -> list[str]:
    from fsspec.implementations.zip import ZipFileSystem

    filesystem = ZipFileSystem(nullcontext(archive))  # which would otherwise close it
    metadata = check_lakehouse_files(filesystem, names, f"{file.name}/", in_archive=True)
    return [name for name in names if posixpath.dirname(name) not in metadata]


@contextmanager
def _open_member(
    file: InputFile, archive: zipfile.ZipFile, member: zipfile.ZipInfo
) -> Iterator[InputFile]:
    name = f"{member.filename} in {file.name}"
    if compression_of(member.filename) == ZIP:
        raise BadInputError(f"{name} is another archive; unpack the outer one")
    with file.naming_failures():
        try:
            stream = archive.open(member)
        except RuntimeError:
            raise BadInputError(
                f"{name} is encrypted or packed in a rare way; unpack it first"
            ) from None
    inner = InputFile(stream, file.address, name, member.filename, file.reading, False, ZIP)
    with stream, _decompressed(inner) as plain:
        yield plain
