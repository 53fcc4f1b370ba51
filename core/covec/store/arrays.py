"""Zarr arrays that cannot be misread: an absent or altered chunk is an error that names it."""

import asyncio
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import xxhash
import zarr
from fsspec.asyn import AsyncFileSystem
from numpy.typing import DTypeLike, NDArray
from zarr.abc.buffer import Buffer, BufferPrototype
from zarr.abc.codec import BytesBytesCodec
from zarr.abc.store import ByteRequest
from zarr.codecs import BloscCodec, Crc32cCodec, ZstdCodec
from zarr.storage import FsspecStore, LocalStore, WrapperStore

from covec.contract.errors import DamagedStoreError
from covec.settings.declaring import added
from covec.store.files import Store
from covec.store.quantization import QuantizedCodec, rounded
from covec.text.packed import pack_words

TEXT = np.dtypes.StringDType()
_CHUNK_BYTES = 4 << 20
_BLOSC_BYTES = 256 << 10  # shuffled and compressed within the processor's cache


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


class _NoMissingChunks(WrapperStore[Any]):
    # Zarr would read an absent chunk as zeros.
    async def get(
        self, key: str, prototype: BufferPrototype, byte_range: ByteRequest | None = None
    ) -> Buffer | None:
        found = await super().get(key, prototype, byte_range)
        if found is None:
            raise FileNotFoundError(key)
        return found


class _InThreads(AsyncFileSystem):
    """What Zarr asks of a file system, done by the store's own, and so with its retries.

    Zarr would make a second one for its event loop, which Azure's client cannot close at exit.
    """

    cachable = False

    def __init__(self, store: Store) -> None:
        super().__init__(asynchronous=True)
        self._fs = store.fs

    async def _cat_file(self, path: str, start: int | None = None, end: int | None = None) -> bytes:
        return await asyncio.to_thread(self._fs.cat_file, path, start=start, end=end)

    async def _pipe_file(self, path: str, value: bytes) -> None:
        await asyncio.to_thread(self._fs.pipe_file, path, value)

    async def _info(self, path: str) -> object:
        return await asyncio.to_thread(self._fs.info, path)


def _backend(store: Store, key: str, *, read_only: bool) -> LocalStore | FsspecStore:
    if store.is_local:
        return LocalStore(store.path(key), read_only=read_only)
    return FsspecStore(_InThreads(store), read_only=read_only, path=store.path(key))


def _dtype_name(dtype: np.dtype[Any]) -> str:
    return "str" if dtype.kind == "T" else dtype.name


def _hashable(rows: NDArray[Any]) -> Any:
    if rows.dtype.kind == "T":
        return pack_words(rows.tolist())
    return np.ascontiguousarray(rows).reshape(-1).view(np.uint8)


def _compressors(dtype: np.dtype[Any]) -> list[BytesBytesCodec]:
    """Floats hardly shrink, and uint8 is for what is packed already."""
    if dtype.kind == "T":
        return [ZstdCodec(level=1)]
    if dtype.kind in "iu" and dtype != np.uint8:
        # Zarr turns Blosc's own threads off.
        return [BloscCodec(cname="zstd", clevel=1, shuffle="shuffle", blocksize=_BLOSC_BYTES)]
    return []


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
        self._chunk_rows = max(1, math.ceil(shape[0] / chunks))
        is_text = self._dtype.kind == "T"
        with store.naming_failures("write", key):
            self._array = zarr.create_array(
                _backend(store, key, read_only=False),
                shape=shape,
                chunks=(self._chunk_rows, *(max(1, size) for size in shape[1:])),
                dtype=str if is_text else self._dtype,
                serializer=QuantizedCodec(quantized) if quantized else "auto",
                compressors=[*_compressors(self._dtype), Crc32cCodec()],
                chunk_key_encoding={"name": "default", "separator": "."},
                config={"write_empty_chunks": True},
            )

    def append(self, rows: NDArray[Any]) -> None:
        rows = np.asarray(rows, self._dtype)
        size, (length, *row_shape) = self._chunk_rows, self._array.shape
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
        with self._store.naming_failures("write", self._key):
            self._array[self._written : self._written + len(rows)] = rows
        self._written, self._held = self._written + len(rows), 0

    def finish(self) -> ArrayRef:
        if self._written != self._array.shape[0]:
            raise RuntimeError(f"{self._key} got {self._written} of {self._array.shape[0]} rows")
        self._store.sync_array(self._key)
        return ArrayRef(
            key=self._key,
            shape=self._array.shape,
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
        with store.naming_failures("read", ref.key):
            try:
                backend = _NoMissingChunks(_backend(store, ref.key, read_only=True))
                self._array = zarr.open_array(backend, mode="r", zarr_format=3)
            except FileNotFoundError:
                raise self._damaged("/zarr.json is missing") from None
            except (ValueError, KeyError, TypeError) as error:
                raise self._damaged(f"/zarr.json is damaged: {error}") from None
        described = self._array.shape, _dtype_name(self._array.dtype)
        if described != (ref.shape, ref.dtype):
            raise self._damaged("/zarr.json is damaged: it disagrees with the manifest")

    def rows(self, start: int, stop: int) -> NDArray[Any]:
        """Some rows, verified by their chunks' checksums."""
        with self._store.naming_failures("read", self._ref.key):
            try:
                return np.asarray(self._array[start:stop])
            except FileNotFoundError as error:
                raise self._damaged(f"/{error} is missing") from None
            except ValueError:
                size = self._array.chunks[0]
                first, last = start // size, (min(stop, self._array.shape[0]) - 1) // size
                if first < last:  # read them one by one, to name the damaged one
                    for chunk in range(first, last + 1):
                        self.rows(chunk * size, (chunk + 1) * size)
                name = f"c.{first}" + ".0" * (self._array.ndim - 1)
                raise self._damaged(f"/{name} is damaged: its checksum does not match") from None

    def take(self, ids: NDArray[np.intp]) -> NDArray[Any]:
        """The rows with these ids, reading only the chunks that hold them."""
        size = self._array.chunks[0]
        taken = np.empty((len(ids), *self._array.shape[1:]), self._array.dtype)
        for start in np.unique(ids // size) * size:
            inside = (start <= ids) & (ids < start + size)
            taken[inside] = self.rows(int(start), int(start) + size)[ids[inside] - start]
        return taken

    def chunks(self) -> Iterator[NDArray[Any]]:
        """All rows, a few megabytes at a time. The manifest's hash is verified at the end."""
        seen = xxhash.xxh3_64()
        size = self._array.chunks[0]
        for start in range(0, self._array.shape[0], size):
            rows = self.rows(start, start + size)
            seen.update(_hashable(rows))
            yield rows
        self._verify(seen.hexdigest())

    def whole(self) -> NDArray[Any]:
        values = self.rows(0, self._array.shape[0])
        self._verify(xxhash.xxh3_64_hexdigest(_hashable(values)))
        return values

    def _verify(self, found: str) -> None:
        if found != self._ref.hash:
            raise self._damaged(" is damaged: its hash is not the manifest's")

    def _damaged(self, detail: str) -> DamagedStoreError:
        return DamagedStoreError(f"{self._store.url}/{self._ref.key}{detail}")


def write_bare(store: Store, key: str, values: NDArray[Any]) -> ArrayRef:
    """For scratch numbers that are only read whole. Zarr would take a sixth of a sweep."""
    content = values.tobytes()
    store.write_bytes(key, content)
    return ArrayRef(key, values.shape, values.dtype.name, xxhash.xxh3_64_hexdigest(content), True)


def read_array(store: Store, ref: ArrayRef) -> NDArray[Any]:
    if not ref.is_bare:
        return ArrayReader(store, ref).whole()
    content = store.read_bytes(ref.key)
    if xxhash.xxh3_64_hexdigest(content) != ref.hash:
        raise DamagedStoreError(f"{store.url}/{ref.key} is damaged: its checksum does not match")
    return np.frombuffer(content, ref.dtype).reshape(ref.shape).copy()
