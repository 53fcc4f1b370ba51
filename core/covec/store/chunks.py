"""How an array lies in Zarr's chunks, and one chunk's bytes.

Zarr's codecs run in the calling thread. Its own reads and writes all pass through one event loop,
which holds the GIL for a millisecond each, and would read an absent chunk as zeros.
"""

import functools
import json
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from zarr.abc.codec import ArrayBytesCodec
from zarr.codecs import Crc32cCodec
from zarr.core.array_spec import ArrayConfig, ArraySpec
from zarr.core.buffer.cpu import buffer_prototype
from zarr.dtype import parse_dtype
from zarr.registry import get_codec_class

from covec.store.quantization import QuantizedCodec
from covec.store.records import JsonObject

_BLOSC_BYTES = 256 << 10  # shuffled and compressed within the processor's cache
_TEXT = "string"
_CONFIG = ArrayConfig(order="C", write_empty_chunks=True)


def _named(name: str, **configuration: object) -> JsonObject:
    return {"name": name, "configuration": configuration}


def _codecs_for(dtype: np.dtype[Any], quantized: str | None) -> list[JsonObject]:
    """Floats hardly shrink, and uint8 is for what is packed already."""
    codecs = [
        QuantizedCodec(quantized).to_dict() if quantized else _named("bytes", endian="little")
    ]
    if dtype.kind == "T":
        codecs = [_named("vlen-utf8"), _named("zstd", level=1, checksum=False)]
    elif dtype.kind in "iu" and dtype != np.uint8:
        shuffling = {"shuffle": "shuffle", "typesize": dtype.itemsize, "blocksize": _BLOSC_BYTES}
        codecs.append(_named("blosc", cname="zstd", clevel=1, **shuffling))
    return [*codecs, {"name": "crc32c"}]


@functools.cache
def _parsed(data_type: str, codecs: str) -> tuple[Any, list[Any]]:
    """Zarr's objects for them. Each codec is a `SupportsSyncCodec`."""
    made = [get_codec_class(each["name"]).from_dict(each) for each in json.loads(codecs)]
    if not (made and isinstance(made[0], ArrayBytesCodec) and isinstance(made[-1], Crc32cCodec)):
        raise ValueError("it lacks a codec")
    return parse_dtype(data_type, zarr_format=3), made


@dataclass(frozen=True)
class ChunkLayout:
    """What an array's zarr.json says. A chunk has whole rows."""

    shape: tuple[int, ...]
    data_type: str
    chunk_rows: int
    codecs: list[JsonObject]

    @classmethod
    def of(
        cls, shape: tuple[int, ...], dtype: np.dtype[Any], chunk_rows: int, quantized: str | None
    ) -> "ChunkLayout":
        data_type = _TEXT if dtype.kind == "T" else dtype.name
        return cls(tuple(map(int, shape)), data_type, chunk_rows, _codecs_for(dtype, quantized))

    @classmethod
    def parse(cls, metadata: bytes) -> "ChunkLayout":
        """Raises ValueError, KeyError or TypeError if it is damaged."""
        fields = json.loads(metadata)
        rows, *_ = fields["chunk_grid"]["configuration"]["chunk_shape"]
        layout = cls(tuple(fields["shape"]), fields["data_type"], rows, fields["codecs"])
        if rows < 1 or layout._coding[0].shape != (rows, *_):
            raise ValueError("its chunks are not of whole rows")
        return layout

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._coding[0].dtype.to_native_dtype()

    @functools.cached_property
    def _coding(self) -> tuple[ArraySpec, list[Any]]:
        kind, codecs = _parsed(self.data_type, json.dumps(self.codecs))
        shape = self.chunk_rows, *(max(1, size) for size in self.shape[1:])
        return ArraySpec(shape, kind, kind.default_scalar(), _CONFIG, buffer_prototype), codecs

    def metadata(self) -> bytes:
        spec = self._coding[0]
        fields = {
            "zarr_format": 3,
            "node_type": "array",
            "shape": self.shape,
            "data_type": self.data_type,
            "chunk_grid": _named("regular", chunk_shape=spec.shape),
            "chunk_key_encoding": _named("default", separator="."),
            "fill_value": spec.dtype.to_json_scalar(spec.fill_value, zarr_format=3),
            "codecs": self.codecs,
        }
        return json.dumps(fields, indent=1).encode()

    def name(self, chunk: int) -> str:
        return f"c.{chunk}" + ".0" * (len(self.shape) - 1)

    def encode(self, rows: NDArray[Any]) -> memoryview:
        """The last chunk is padded to full size."""
        spec, codecs = self._coding
        if missing := self.chunk_rows - len(rows):
            rows = np.concatenate([rows, np.zeros((missing, *rows.shape[1:]), rows.dtype)])
        value = buffer_prototype.nd_buffer.from_numpy_array(rows)
        for codec in codecs:
            value = codec._encode_sync(value, spec)
        return value.as_numpy_array().data

    def decode(self, content: bytes) -> NDArray[Any]:
        """A view that may be read-only. Raises ValueError or RuntimeError if it is damaged."""
        spec, codecs = self._coding
        value: Any = buffer_prototype.buffer.from_bytes(content)
        for codec in reversed(codecs):
            value = codec._decode_sync(value, spec)
        return value.as_numpy_array()
