"""Where a result goes. It appears there whole, or not at all."""

import contextlib
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO

from covec.contract.errors import BadInputError, CovecError, RetryableError
from covec.io.addresses import STANDARD_STREAM, absolute, file_name_of, filesystem_of, shown
from covec.io.compression import ZIP, compressing, compression_of
from covec.io.retries import is_transient
from covec.io.syncing import sync
from covec.io.termination import cleaning_up_on_termination
from covec.settings.declaring import Location

_NOT_TEXT = re.compile(r'\s*("|[=@].|[-+](?![0-9]*\.?[0-9]+\Z).)', re.DOTALL)


def as_text_cell(text: str) -> str:
    """Puts ' before what a spreadsheet would take for a formula, or for the start of a quote."""
    return f"'{text}" if _NOT_TEXT.match(text) else text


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
        name = "standard output" if address == STANDARD_STREAM else shown(address)
        if is_transient(error):
            raise RetryableError(f"cannot write {name} ({reason}); try again later") from error
        raise failure(f"cannot write {name}: {reason}") from error


@contextlib.contextmanager
def _writing(path: Path, address: str) -> Iterator[IO[bytes]]:
    compression = compression_of(file_name_of(address))
    with path.open("wb") as file:
        if compression is None or compression == ZIP:
            yield file
        else:
            with compressing(file, compression) as stream:
                yield stream


def _temporary_sibling(target: Path) -> Path:
    return target.with_name(f".covec-{uuid.uuid4().hex[:12]}.partial")


@contextlib.contextmanager
def whole_file(location: Location) -> Iterator[IO[bytes]]:
    """A file to fill, compressed as its name says, that replaces a path or URL on success."""
    address = os.fspath(location)
    path = absolute(address)
    with cleaning_up_on_termination(), _naming_failures(address):
        if address in (STANDARD_STREAM, "/dev/stdout"):
            with open(1, "wb", closefd=False) as file:
                yield file
        elif "://" in path:
            with _naming_failures(address, Exception):
                filesystem, path = filesystem_of(address)
            with tempfile.TemporaryDirectory(prefix="covec-") as scratch:
                with _writing(Path(scratch, "export"), address) as file:
                    yield file
                # Each object store's client has exceptions of its own.
                with _naming_failures(address, Exception):
                    filesystem.put_file(os.path.join(scratch, "export"), path)
        elif os.path.exists(path) and not os.path.isfile(path):
            with _writing(Path(path), address) as file:  # a pipe or a device must not be replaced
                yield file
        else:
            target = Path(path).resolve()
            draft = _temporary_sibling(target)
            try:
                with _writing(draft, address) as file:
                    yield file
                sync(draft)
                if target.exists():
                    shutil.copymode(target, draft)
                draft.replace(target)
                sync(target.parent)
            finally:
                draft.unlink(missing_ok=True)


@contextlib.contextmanager
def whole_folder(address: str, names: Collection[str]) -> Iterator[Path]:
    """A folder to fill with `names`, that replaces an earlier export at `address` on success."""
    if "://" in address:
        raise BadInputError("this format is a folder of files; give a local path for it")
    target = Path(address).expanduser().resolve()
    with cleaning_up_on_termination(), _naming_failures(address):
        if target.exists() and (not target.is_dir() or set(os.listdir(target)) - set(names)):
            raise BadInputError(f"{address} holds something else; name a new folder")
        draft, replaced = _temporary_sibling(target), _temporary_sibling(target)
        draft.mkdir()
        try:
            yield draft
            for path in (*(draft / name for name in names), draft):
                sync(path)
            if target.exists():
                target.rename(replaced)
            draft.rename(target)
            sync(target.parent)
        finally:
            if replaced.exists() and not target.exists():  # stopped between the two renames
                replaced.rename(target)
            for leftover in (draft, replaced):
                shutil.rmtree(leftover, ignore_errors=True)
