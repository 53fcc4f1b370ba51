"""Zarr arrays that cannot be misread: an absent or altered chunk is an error that names it."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import xxhash
from numpy.typing import DTypeLike, NDArray

from covec.contract.errors import DamagedStoreError
from covec.settings.declaring import added
from covec.store.chunks import ChunkLayout
from covec.store.files import Store
from covec.store.quantization import rounded
from covec.text.packed import pack_words

TEXT = np.dtypes.StringDType()
_CHUNK_BYTES = 4 << 20
_REQUESTS_AT_ONCE = 10


@dataclass(frozen=True)
class ArrayRef:
    """How a manifest names an array."""

    key: str
    shape: tuple[int, ...]
    dtype: str
    hash: str
    is_bare: bool = added(False)  # one object of its bytes, which only `read_array` reads

    @property
    def length(self) -> int:
        return self.shape[0]


def _for_chunks(store: Store, layout: ChunkLayout, rows: range, do: Callable[[int], None]) -> None:
    """For each chunk that has some of the rows. An object store gets several requests at once."""
    size = layout.chunk_rows
    chunks = range(rows.start // size, -(-rows.stop // size) if rows and all(layout.shape) else 0)
    if store.is_local or len(chunks) < 2:
        list(map(do, chunks))
    else:
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            list(pool.map(do, chunks))


def _dtype_name(dtype: np.dtype[Any]) -> str:
    return "str" if dtype.kind == "T" else dtype.name


def _hashable(rows: NDArray[Any]) -> Any:
    if rows.dtype.kind == "T":
        return pack_words(rows.tolist())
    return np.ascontiguousarray(rows).reshape(-1).view(np.uint8)


class ArrayWriter:
    """Writes an array from its first row to its last, holding at most a chunk back."""

    def __init__(
        self,
        store: Store,
        key: str,
        shape: tuple[int, ...],
        dtype: DTypeLike,
        chunk_bytes: int = _CHUNK_BYTES,
        *,
        quantized: str | None = None,  # "float16" or "int8", for a matrix of float32
    ) -> None:
        self._quantized = quantized
        self._store, self._key, self._dtype = store, key, np.dtype(dtype)
        self._hash = xxhash.xxh3_64()
        self._written = 0
        self._held = 0  # rows in the buffer
        self._buffer: NDArray[Any] | None = None
        # Even chunks, since Zarr pads the last one to full size.
        chunks = max(1, math.ceil(math.prod(shape) * self._dtype.itemsize / chunk_bytes))
        chunk_rows = max(1, math.ceil(shape[0] / chunks))
        self._layout = ChunkLayout.of(shape, self._dtype, chunk_rows, quantized)
        store.write_bytes(f"{key}/zarr.json", self._layout.metadata())

    def append(self, rows: NDArray[Any]) -> None:
        rows = np.asarray(rows, self._dtype)
        size, (length, *row_shape) = self._layout.chunk_rows, self._layout.shape
        if self._written + self._held + len(rows) > length:
            raise RuntimeError(f"{self._key} got more than {length} rows")
        while len(rows):
            left = length - self._written
            ready = 0 if self._held else left if len(rows) == left else len(rows) // size * size
            if ready:
                self._write(rows[:ready])
            else:
                if self._buffer is None:
                    self._buffer = np.empty((size, *row_shape), self._dtype)
                ready = min(size - self._held, len(rows))
                self._buffer[self._held : self._held + ready] = rows[:ready]
                self._held += ready
                if self._held == min(size, left):
                    self._write(self._buffer[: self._held])
            rows = rows[ready:]

    def _write(self, rows: NDArray[Any]) -> None:
        rows = np.ascontiguousarray(rounded(rows, self._quantized) if self._quantized else rows)
        self._hash.update(_hashable(rows))
        layout, first = self._layout, self._written

        def write(chunk: int) -> None:
            own = rows[chunk * layout.chunk_rows - first :][: layout.chunk_rows]
            self._store.write_bytes(f"{self._key}/{layout.name(chunk)}", layout.encode(own))

        _for_chunks(self._store, layout, range(first, first + len(rows)), write)
        self._written, self._held = self._written + len(rows), 0

    def finish(self) -> ArrayRef:
        if self._written != self._layout.shape[0]:
            raise RuntimeError(f"{self._key} got {self._written} of {self._layout.shape[0]} rows")
        self._store.sync_array(self._key)
        return ArrayRef(
            key=self._key,
            shape=self._layout.shape,
            dtype=_dtype_name(self._dtype),
            hash=self._hash.hexdigest(),
        )


def write_array(
    store: Store, key: str, values: NDArray[Any], chunk_bytes: int = _CHUNK_BYTES
) -> ArrayRef:
    writer = ArrayWriter(store, key, values.shape, values.dtype, chunk_bytes)
    writer.append(values)
    return writer.finish()


class ArrayReader:
    def __init__(self, store: Store, ref: ArrayRef) -> None:
        self._store, self._ref = store, ref
        try:
            self._layout = ChunkLayout.parse(store.read_bytes(f"{ref.key}/zarr.json"))
        except (ValueError, KeyError, TypeError) as error:
            raise self._damaged(f"/zarr.json is damaged: {error}") from None
        described = self._layout.shape, _dtype_name(self._layout.dtype)
        if described != (ref.shape, ref.dtype):
            raise self._damaged("/zarr.json is damaged: it disagrees with the manifest")

    def rows(self, start: int, stop: int) -> NDArray[Any]:
        """Some rows, verified by their chunks' checksums."""
        layout, wanted = self._layout, range(self._ref.length)[start:stop]
        rows = np.empty((len(wanted), *layout.shape[1:]), layout.dtype)

        def read(chunk: int) -> None:
            name, first = layout.name(chunk), chunk * layout.chunk_rows - wanted.start
            content = self._store.read_bytes(f"{self._ref.key}/{name}")
            try:
                own = layout.decode(content)[max(-first, 0) : len(rows) - first]
            except (ValueError, RuntimeError):
                raise self._damaged(f"/{name} is damaged: its checksum does not match") from None
            rows[max(first, 0) :][: len(own)] = own

        _for_chunks(self._store, layout, wanted, read)
        return rows

    def take(self, ids: NDArray[np.intp]) -> NDArray[Any]:
        """The rows with these ids, reading only the chunks that hold them."""
        size = self._layout.chunk_rows
        taken = np.empty((len(ids), *self._layout.shape[1:]), self._layout.dtype)
        for start in np.unique(ids // size) * size:
            inside = (start <= ids) & (ids < start + size)
            taken[inside] = self.rows(int(start), int(start) + size)[ids[inside] - start]
        return taken

    def chunks(self) -> Iterator[NDArray[Any]]:
        """All rows, a few megabytes at a time. The manifest's hash is verified at the end."""
        seen = xxhash.xxh3_64()
        size = self._layout.chunk_rows
        for start in range(0, self._layout.shape[0], size):
            rows = self.rows(start, start + size)
            seen.update(_hashable(rows))
            yield rows
        self._verify(seen.hexdigest())

    def whole(self) -> NDArray[Any]:
        values = self.rows(0, self._layout.shape[0])
        self._verify(xxhash.xxh3_64_hexdigest(_hashable(values)))
        return values

    def _verify(self, found: str) -> None:
        if found != self._ref.hash:
            raise self._damaged(" is damaged: its hash is not the manifest's")

    def _damaged(self, detail: str) -> DamagedStoreError:
        return DamagedStoreError(f"{self._store.url}/{self._ref.key}{detail}")


def write_bare(store: Store, key: str, values: NDArray[Any]) -> ArrayRef:
    """For scratch numbers that are only read whole: one object, where Zarr has at least two."""
    content = _hashable(values).data
    store.write_bytes(key, content)
    return ArrayRef(key, values.shape, values.dtype.name, xxhash.xxh3_64_hexdigest(content), True)


def read_array(store: Store, ref: ArrayRef) -> NDArray[Any]:
    if not ref.is_bare:
        return ArrayReader(store, ref).whole()
    content = store.read_bytes(ref.key)
    if xxhash.xxh3_64_hexdigest(content) != ref.hash:
        raise DamagedStoreError(f"{store.url}/{ref.key} is damaged: its checksum does not match")
    return np.frombuffer(content, ref.dtype).reshape(ref.shape).copy()
