"""Digests of the source that workers run, by which two builds of one version are told apart."""

import functools
from pathlib import Path

import xxhash

import covec

_NOT_ON_WORKERS = {"cli", "client", "server", "v1"}


@functools.cache  # a process goes on running what it imported, whatever is installed later
def code_digests() -> dict[str, str]:
    """The digest of each source file, by its path within the package."""
    digests: dict[str, str] = {}
    for folder in map(Path, covec.__path__):
        for path in folder.rglob("*.py"):
            name = path.relative_to(folder)
            if name.parts[0] not in _NOT_ON_WORKERS:
                source = path.read_bytes().replace(b"\r\n", b"\n")  # as Git may check it out
                digests.setdefault(f"covec/{name.as_posix()}", xxhash.xxh3_64_hexdigest(source))
    return digests
