"""The one path by which a version comes to be: claim a number, write arrays, then publish."""

import contextlib
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covec.contract.errors import CovecError
from covec.model.reported import from_factors
from covec.model.whitening import WHITENING, whitening_of
from covec.store import promotion
from covec.store.arrays import ArrayReader, ArrayRef, ArrayWriter
from covec.store.files import unique_name
from covec.store.lease import Lease
from covec.store.versions import (
    Description,
    Manifest,
    Version,
    find_version,
    folder_of,
    now,
    open_version,
)

_STREAMS_AT_ONCE = min(os.cpu_count() or 1, 4)  # each holds a few chunks


class Stream(NamedTuple):
    """Arrays of one length that are made together, some rows at a time."""

    names: Sequence[str]
    length: int
    rows: Iterable[Sequence[NDArray[Any]]]  # the next of each array


@dataclass(frozen=True)
class _Claim:
    owner: str


class Draft:
    """A version being written. Readers see nothing of it until `publish`."""

    def __init__(self, lease: Lease, number: int) -> None:
        self.store, self.number, self._lease = lease.store, number, lease
        self.folder = f"{folder_of(number)}/{unique_name()}"
        self._writers: dict[str, ArrayWriter] = {}
        self._finished: dict[str, ArrayRef] = {}

    def append(self, length: int, **arrays: NDArray[Any]) -> None:
        """Write the next rows of arrays that will each have `length` rows."""
        for name, rows in arrays.items():
            if rows.dtype.kind == "f" and not np.isfinite(rows).all():
                raise CovecError(f"{name} holds a value that is not finite; nothing was published")
            if name not in self._writers:
                key, shape = f"{self.folder}/{name}", (length, *rows.shape[1:])
                self._writers[name] = ArrayWriter(self.store, key, shape, rows.dtype)
            self._writers[name].append(rows)

    def write(self, **arrays: NDArray[Any]) -> None:
        for name, values in arrays.items():
            self.append(len(values), **{name: values})

    def write_streams(self, streams: Sequence[Stream]) -> None:
        """Make, write and sync whole arrays side by side. An array's hash needs it in order."""
        abandoned = threading.Event()

        def write(stream: Stream) -> Sequence[str]:
            for rows in stream.rows:
                if abandoned.is_set():
                    break
                self.append(stream.length, **dict(zip(stream.names, rows, strict=True)))
            return stream.names

        synced: dict[str, ArrayRef] = {}
        with ThreadPoolExecutor(_STREAMS_AT_ONCE, "covec-publish") as pool:
            try:
                # This thread waits for the disk, so that the others need not.
                for future in as_completed([pool.submit(write, stream) for stream in streams]):
                    synced |= {name: self._writers.pop(name).finish() for name in future.result()}
            finally:
                abandoned.set()
        self._finished |= {name: synced[name] for stream in streams for name in stream.names}

    def _finish(self) -> None:
        self._finished |= {name: writer.finish() for name, writer in self._writers.items()}
        self._writers.clear()

    def publish(self, description: Description, *, promote: bool = False) -> Version:
        """`vectors`, unless they were written, are made from W and C as the description says."""
        self._finish()
        arrays, streams = self._finished, []
        if "vectors" not in arrays:
            W, C = (ArrayReader(self.store, arrays[name]).chunks() for name in "WC")
            vectors = zip(from_factors(description.vectors, W, C))
            streams.append(Stream(["vectors"], arrays["W"].length, vectors))
        if description.parent is not None and WHITENING not in arrays:
            parent = open_version(self.store, description.parent)
            if parent.description.space == description.space:
                streams.append(Stream([WHITENING], parent.dim + 1, [(whitening_of(parent),)]))
        self.write_streams(streams)
        store, prefix = self.store, folder_of(self.number)
        self._lease.require()
        store.create(f"{prefix}/manifest.json", Manifest(now(), description, arrays))
        version = open_version(store, self.number)
        # Whichever attempt of the job wrote the manifest, the others' arrays are of no use.
        store.keep_only(prefix, version.arrays.values(), "claim.json")
        if promote:
            promotion.promote(version)
        return version


@contextlib.contextmanager
def drafting(lease: Lease, owner: str | None = None) -> Iterator[Draft]:
    """Claim the next version number. An `owner` that was interrupted gets its number back."""
    store, claim = lease.store, _Claim(owner or unique_name())
    number = max(store.numbers("versions"), default=0)
    if store.find(f"{folder_of(number)}/claim.json", _Claim) != claim or find_version(
        store, number
    ):
        number += 1
        while not store.create(f"{folder_of(number)}/claim.json", claim):
            number += 1
    draft = Draft(lease, number)
    try:
        yield draft
    except BaseException:
        with contextlib.suppress(CovecError):
            if find_version(store, number) is None:
                store.delete(draft.folder)
                if store.names(folder_of(number)) == ["claim.json"]:
                    store.delete(folder_of(number))
        raise
