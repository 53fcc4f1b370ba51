"""Rows of float32 kept in fewer bytes: as float16, or as int8 with a scale for each row."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from zarr.abc.buffer import Buffer, NDBuffer
from zarr.abc.codec import ArrayBytesCodec
from zarr.core.array_spec import ArraySpec
from zarr.registry import register_codec

from covec.contract.errors import BadInputError

_CODEC = "covec.quantized"
_INT8_MAX = 127
# With 16 bits of mantissa, a scale times an int8 is exact. So quantising again changes nothing.
_SCALE_BITS = np.uint32(0xFFFFFF00)


def to_int8(rows: NDArray[Any]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Codes and each row's scale, whose product is about `rows`."""
    scales = (np.abs(rows).max(axis=1) / _INT8_MAX).astype(np.float32)
    scales = (scales.view(np.uint32) & _SCALE_BITS).view(np.float32)
    scales[scales < np.finfo(np.float32).smallest_normal] = 0
    return np.rint(rows / np.where(scales > 0, scales, 1)[:, None]).astype(np.int8), scales


def to_float16(rows: NDArray[Any]) -> NDArray[np.float16]:
    if (largest := np.abs(rows).max(initial=0)) > np.finfo(np.float16).max:
        raise BadInputError(f"the value {largest:g} is too large for --dtype float16; leave it out")
    return rows.astype(np.float16)


def quantize(rows: NDArray[Any], dtype: str) -> tuple[NDArray[Any], NDArray[np.float32] | None]:
    """The rows as `dtype`, and for int8 their scales."""
    if dtype == "int8":
        return to_int8(rows)
    return to_float16(rows) if dtype == "float16" else rows, None


def rounded(rows: NDArray[Any], dtype: str) -> NDArray[np.float32]:
    """The values that come back from being kept as `dtype`."""
    values, scales = quantize(rows, dtype)
    return values.astype(np.float32) if scales is None else values * scales[:, None]


@dataclass(frozen=True)
class QuantizedCodec(ArrayBytesCodec):
    """A Zarr codec, so that readers see float32. An int8 chunk has its scales, then its codes."""

    is_fixed_size = True
    dtype: str

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return cls(data["configuration"]["dtype"])

    def to_dict(self) -> dict[str, Any]:
        return {"name": _CODEC, "configuration": {"dtype": self.dtype}}

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        if self.dtype == "float16":
            return input_byte_length // 2
        return input_byte_length // 4 + 4 * chunk_spec.shape[0]

    def _encode_sync(self, chunk_data: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        rows = chunk_data.as_numpy_array()
        if self.dtype == "float16":
            content = rows.astype("<f2").tobytes()
        else:
            codes, scales = to_int8(rows)
            content = scales.astype("<f4").tobytes() + codes.tobytes()
        return chunk_spec.prototype.buffer.from_bytes(content)

    def _decode_sync(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        content, shape = chunk_data.to_bytes(), chunk_spec.shape
        if self.dtype == "float16":
            rows = np.frombuffer(content, "<f2").reshape(shape).astype(np.float32)
        else:
            scales = np.frombuffer(content, "<f4", shape[0])
            codes = np.frombuffer(content, np.int8, offset=scales.nbytes).reshape(shape)
            rows = codes * scales[:, None]
        return chunk_spec.prototype.nd_buffer.from_numpy_array(rows)

    async def _encode_single(self, chunk_data: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        return self._encode_sync(chunk_data, chunk_spec)

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        return self._decode_sync(chunk_data, chunk_spec)


register_codec(_CODEC, QuantizedCodec)
