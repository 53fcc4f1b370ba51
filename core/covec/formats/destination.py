"""Where an export goes. It appears there whole, or not at all."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO

from fsspec.implementations.local import LocalFileSystem

from covec.contract.errors import BadInputError, CovecError
from covec.formats.source import compression_of, locate, without_secrets
from covec.store.files import unique_name


@contextlib.contextmanager
def _naming_failures(address: str, kind: type[Exception] = OSError) -> Iterator[None]:
    try:
        yield
    except (CovecError, BrokenPipeError):
        raise
    except kind as error:
        mistakes = FileNotFoundError, IsADirectoryError, NotADirectoryError, ValueError, ImportError
        failure = BadInputError if isinstance(error, mistakes) else CovecError
        reason = getattr(error, "strerror", None) or error
        raise failure(f"cannot write {without_secrets(address)}: {reason}") from error


@contextlib.contextmanager
def _fill(path: Path, address: str) -> Iterator[IO[bytes]]:
    compress = compression_of(address)
    with path.open("wb") as file, compress(file, "wb") if compress else file as stream:
        yield stream


def _sync(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def _beside(target: Path) -> Path:
    return target.with_name(f".covec-{unique_name()}.partial")


@contextlib.contextmanager
def whole_file(address: str) -> Iterator[IO[bytes]]:
    """A file to fill, compressed as its name says, that replaces `address` on success."""
    with _naming_failures(address, Exception):
        fs, path = locate(address)
    with _naming_failures(address):
        if address in ("-", "/dev/stdout"):
            with open(1, "wb", closefd=False) as file:
                yield file
        elif not isinstance(fs, LocalFileSystem):
            with tempfile.TemporaryDirectory(prefix="covec-") as scratch:
                with _fill(Path(scratch, "export"), address) as file:
                    yield file
                # Each object store's client has exceptions of its own.
                with _naming_failures(address, Exception):
                    fs.put_file(os.path.join(scratch, "export"), path)
        elif os.path.exists(path) and not os.path.isfile(path):
            with _fill(Path(path), address) as file:  # a pipe or a device must not be replaced
                yield file
        else:
            target = Path(path).resolve()
            draft = _beside(target)
            try:
                with _fill(draft, address) as file:
                    yield file
                _sync(draft)
                if target.exists():
                    shutil.copymode(target, draft)
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)


@contextlib.contextmanager
def whole_folder(address: str, names: Collection[str]) -> Iterator[Path]:
    """A folder to fill with `names`, that replaces an earlier export at `address` on success."""
    if "://" in address:
        raise BadInputError("this format is a folder of files; give a local path for it")
    target = Path(address).expanduser().resolve()
    with _naming_failures(address):
        if target.exists() and (not target.is_dir() or set(os.listdir(target)) - set(names)):
            raise BadInputError(f"{address} holds something else; name a new folder")
        draft, replaced = _beside(target), _beside(target)
        draft.mkdir()
        try:
            yield draft
            for name in names:
                _sync(draft / name)
            if target.exists():
                target.rename(replaced)
            draft.rename(target)
        finally:
            for leftover in (draft, replaced):
                shutil.rmtree(leftover, ignore_errors=True)
