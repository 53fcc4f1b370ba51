"""A bounded number of bytes from all over a corpus, as small files that the usual readers take."""

import codecs
import functools
import io
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import IO, Any, NamedTuple

import numpy as np

from covec.contract.errors import BadInputError
from covec.io.addresses import open_stored, reaching, shown
from covec.io.compression import ZIP, compression_of, decompressing
from covec.io.files import MAX_ROW_LENGTH, InputFile
from covec.io.json_rows import MAX_DOCUMENT_LENGTH, is_one_document
from covec.io.listing import FoundFile, marker_in
from covec.io.parquet import row_group_bytes
from covec.settings.corpus_formats import CORPUS_FORMATS
from covec.settings.reading import Reading

_EXCERPT_BYTES = 256 << 10  # several documents, so that words repeat as they do in the whole
_LEAST_BYTES = 16 << 10
_READ_BYTES = 2048
_MOST_FILES, _MOST_REMOTE_FILES = 2000, 64
_MOST_COPIED_BYTES = 64_000_000  # of what can be read only as a whole
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))  # of UTF-8


class Excerpt(NamedTuple):
    file: InputFile
    times: float  # how many like it the corpus has; 1 where all of the corpus is read
    is_typical: bool  # whether its file was read whole or at even steps, and not only at a start


class _Source(NamedTuple):
    """A file, or a member of an archive."""

    name: str
    file_name: str
    size: int  # as it is stored; 0 if unknown
    open: Callable[[], AbstractContextManager[IO[bytes]]]


class _Metered(io.RawIOBase):
    """Gives a little at a time, so that a codec takes no more than it needs."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self.taken = stream, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(min(len(buffer), _READ_BYTES))
        buffer[: len(data)] = data
        self.taken += len(data)
        return len(data)


def _choose(sizes: list[int], budget: int, most: int) -> Iterator[tuple[int, int, float]]:
    """Places among the files, each with the bytes to read and the files that it stands for."""
    ends = np.cumsum([size or _EXCERPT_BYTES for size in sizes])
    weights, total = np.diff(ends, prepend=0), int(ends[-1])
    points = min(most, max(1, int(budget / np.minimum(weights, _EXCERPT_BYTES).mean())))
    if len(sizes) <= points:
        for at, weight in enumerate(weights.tolist()):
            yield at, max(budget * weight // total, _LEAST_BYTES), 1.0
        return
    # At even steps through the bytes, so that a file's chance follows its size.
    hit = ends.searchsorted((np.arange(points) + 0.5) * total / points)
    for at, hits in zip(*np.unique(hit, return_counts=True), strict=True):
        yield at, int(hits * budget // points), float(hits * total / points / weights[at])


def _whole_rows(data: bytes, file: InputFile) -> bytes:
    """Without the row that was cut short. Plain text may end between any two characters."""
    end = data.rfind(b"\n") + 1
    if file.format == "text":
        end = end if 2 * end > len(data) else data.rfind(b" ") + 1
        return data[:end] or data.rstrip(_CONTINUATION_BYTES)[:-1]
    if file.format == "csv" and file.options.quoting != "none":
        plain = data.replace(b'\\"', b"  ") if file.options.quoting == "backslash" else data
        if plain.count(b'"', 0, end) % 2:  # the line ends within a quoted field
            quotes, start = 1, end
            while quotes % 2 and start:
                stop, start = start, plain.rfind(b"\n", 0, start - 1) + 1
                quotes += plain.count(b'"', start, stop)
            end = start or end
    return data[:end]


def _holding(file: InputFile, data: bytes) -> InputFile:
    return replace(file, stream=io.BytesIO(data), can_seek=True)


def _cannot_sample(file: InputFile, reason: str) -> BadInputError:
    return BadInputError(f"cannot sample {file.name}, as {reason}; plan from an unpacked copy")


def _seekable(file: InputFile) -> InputFile:
    if file.can_seek:
        return file
    with file.naming_failures():
        data = file.stream.read(_MOST_COPIED_BYTES + 1)
    if len(data) > _MOST_COPIED_BYTES:
        raise _cannot_sample(file, "all of it would have to be fetched or unpacked")
    return _holding(file, data)


def _of_parquet(file: InputFile, budget: int) -> list[tuple[InputFile, float]]:
    """The first rows of some row groups."""
    import pyarrow.parquet as pq

    sizes = row_group_bytes(file)
    if sum(sizes) <= budget:
        return [(file, 1.0)]
    parquet, taken = pq.ParquetFile(file.stream, buffer_size=1 << 20, pre_buffer=False), []
    for at, wanted, _ in _choose(sizes, budget, _MOST_REMOTE_FILES):
        if rows := parquet.metadata.row_group(at).num_rows:
            batches = parquet.iter_batches(1 + rows * wanted // sizes[at], [at], use_threads=False)
            batch, copy = next(batches), io.BytesIO()
            with pq.ParquetWriter(copy, batch.schema, compression="none") as writer:
                writer.write_batch(batch)
            taken.append((_holding(file, copy.getvalue()), len(batch) / parquet.metadata.num_rows))
    return taken


def _of_start(
    file: InputFile, meter: _Metered, size: int, budget: int
) -> list[tuple[InputFile, float]]:
    """The start of what can only be read from there."""
    data = file.stream.read(budget)
    if file.format == "jsonl" and is_one_document(_holding(file, data)):
        return [(_holding(file, data + file.stream.read(4 * MAX_DOCUMENT_LENGTH)), 1.0)]
    while file.format != "text" and data.count(b"\n") < 3 and len(data) < 4 * MAX_ROW_LENGTH:
        if not (more := file.stream.read(len(data))):
            break
        data += more
    # A codec reads ahead. Just before it asks for more, all that it has taken has come out.
    taken, beyond = meter.taken, bytearray()
    while meter.taken == taken and len(beyond) < _MOST_COPIED_BYTES:
        if not (more := file.stream.read(_READ_BYTES)):
            if len(beyond) <= budget:
                return [(_holding(file, data + beyond), 1.0)]
            break
        beyond += more
    if not size:
        raise _cannot_sample(file, "its server does not give its size")
    share = taken / size * len(data) / (len(data) + len(beyond))
    if not file.options.is_utf8:
        decoder = codecs.getincrementaldecoder(file.options.encoding)("replace")
        try:
            data = decoder.decode(data).encode()
        except UnicodeError:  # the reader will name the cause
            return [(_holding(file, data), share)]
        file = replace(file, reading=replace(file.options, encoding="utf-8"))
    rows = _whole_rows(data, file) or data
    return [(replace(_holding(file, rows), stop=len(rows)), share * len(rows) / len(data))]


def _of_all_over(file: InputFile, size: int, budget: int) -> list[tuple[InputFile, float]]:
    """Excerpts at even steps through UTF-8 that can be read from any byte."""
    count, stream, taken = max(1, budget // _EXCERPT_BYTES), file.stream, []
    stream.seek(0)
    header = stream.readline(MAX_ROW_LENGTH) if file.format == "csv" else b""
    longest = _LEAST_BYTES if file.format == "text" else 4 * MAX_ROW_LENGTH
    for start in (size * at // count for at in range(count)):
        stream.seek(start)
        if start:
            stream.readline(longest)
        start = stream.tell()
        data = stream.read(budget // count) + stream.readline(longest)
        if rows := _whole_rows(data.lstrip(_CONTINUATION_BYTES), file):
            name = f"{file.name} (counting from byte {start:,})" if start else file.name
            content = header + rows if start else rows
            excerpt = replace(_holding(file, content), name=name, stop=len(content))
            taken.append((excerpt, len(rows) / size))
    return taken


@dataclass(frozen=True)
class Sampler:
    reading: Reading
    enters_csv: bool  # whether to take a line in the middle of a CSV file for the start of a row

    def excerpts(self, files: list[FoundFile], budget: int) -> Iterator[Excerpt]:
        """About so many bytes, once unpacked. Each is to be read before the next is asked for."""
        sources = [
            _Source(
                shown(f.address), f.file_name, f.size, functools.partial(open_stored, f.address)
            )
            for f in files
        ]
        is_remote = any("://" in file.address for file in files)
        return self._among(sources, budget, _MOST_REMOTE_FILES if is_remote else _MOST_FILES)

    def _among(self, sources: list[_Source], budget: int, most: int) -> Iterator[Excerpt]:
        if not sources:
            return
        for at, wanted, copies in _choose([source.size for source in sources], budget, most):
            source = sources[at]
            with reaching(source.name), source.open() as stream:
                for excerpt in self._within(source, stream, wanted):
                    yield excerpt._replace(times=excerpt.times * copies)

    def _within(self, source: _Source, stream: IO[bytes], budget: int) -> Iterator[Excerpt]:
        name, file_name, size, _ = source
        compression, meter = compression_of(file_name), _Metered(stream)
        can_seek = stream.seekable() and not isinstance(stream, zipfile.ZipExtFile)
        file = InputFile(stream, name, name, file_name, self.reading, can_seek, compression)
        if compression == ZIP:
            yield from self._in_archive(_seekable(file), budget)
            return
        metered: Any = meter
        if compression:
            plain, file_name = decompressing(metered, compression), file_name[: -len(compression)]
            file = replace(file, stream=plain, file_name=file_name, can_seek=False)
        is_even = False
        with file.naming_failures():
            if file.format == "parquet":
                taken = _of_parquet(_seekable(file), budget)
            elif file.can_seek and size <= budget:
                taken = [(file, 1.0)]
            elif CORPUS_FORMATS[file.format].split_at != "lines" and file.format != "csv":
                taken = [(_seekable(file), 1.0)]  # it has no lines at which to cut a sample
            elif self._may_enter(file):
                taken, is_even = _of_all_over(file, size, budget), True
            else:
                if file.can_seek:
                    stream.seek(0)
                start = file if compression else replace(file, stream=io.BufferedReader(meter))
                taken = _of_start(start, meter, size, budget)
        share = sum(share for _, share in taken)
        yield from (Excerpt(excerpt, 1 / share, is_even or share == 1) for excerpt, _ in taken)

    def _may_enter(self, file: InputFile) -> bool:
        if not (file.can_seek and self.reading.is_utf8):
            return False
        if file.format == "jsonl":
            return not is_one_document(file)
        return self.enters_csv or file.format != "csv"

    def _in_archive(self, file: InputFile, budget: int) -> Iterator[Excerpt]:
        with file.naming_failures():
            archive = zipfile.ZipFile(file.stream)
        members = [
            _Source(
                f"{member.filename} in {file.name}",
                member.filename,
                member.file_size,
                functools.partial(archive.open, member),
            )
            for member in archive.infolist()
            if member.file_size and not marker_in(member.filename)
        ]
        for member in members:
            if compression_of(member.file_name) == ZIP:
                raise BadInputError(f"{member.name} is another archive; unpack the outer one")
        return self._among(members, budget, _MOST_FILES)
