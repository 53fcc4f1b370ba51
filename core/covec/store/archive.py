"""A store packed into one ZIP file, which `export --format covec` writes. It is read-only."""

import errno
import io
import zipfile
from typing import IO, Any, NoReturn

from fsspec import AbstractFileSystem

from covec.contract.errors import DamagedStoreError

_FIRST_NAME_AT = 30  # in a ZIP file's first local header


def starts_with_member(path: str, name: str) -> bool:
    """Whether a path is a ZIP file with this first member. One that is cut short still is."""
    try:
        with open(path, "rb") as file:
            head = file.read(_FIRST_NAME_AT + len(name))
    except OSError:
        return False
    return head.startswith(b"PK") and head[_FIRST_NAME_AT:] == name.encode()


class _PositionedReader(io.RawIOBase):
    """Keeps its own position, as the system's is shared with every process forked from this."""

    def __init__(self, path: str) -> None:
        import pyarrow as pa  # for a positioned read that Windows has too

        self._file = pa.OSFile(path)
        self._size, self._position = self._file.size(), 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def read(self, size: int = -1) -> bytes:
        left = max(0, self._size - self._position)
        content = self._file.read_at(left if size < 0 else min(size, left), self._position)
        self._position += len(content)
        return content


class ArchiveFileSystem(AbstractFileSystem):
    """The members of an archive, as `{root}/{key}`. `content` stands in for the file at `root`.

    The file stays open, so a model goes on reading its own arrays after the path is replaced.
    """

    cachable = False

    def __init__(self, root: str, content: bytes | None = None) -> None:
        super().__init__()
        file: Any = _PositionedReader(root) if content is None else io.BytesIO(content)
        try:
            self._archive = zipfile.ZipFile(file)
        except zipfile.BadZipFile:
            raise DamagedStoreError(f"{root} is cut short or damaged; copy it again") from None
        self._members = {f"{root}/{each.filename}": each for each in self._archive.infolist()}

    @classmethod
    def _strip_protocol(cls, path: str) -> str:
        return path.rstrip("/")

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        if member := self._members.get(path):
            return {"name": path, "type": "file", "size": member.file_size}
        if any(name.startswith(f"{path}/") for name in self._members):
            return {"name": path, "type": "directory", "size": 0}
        raise FileNotFoundError(path)

    def ls(self, path: str, detail: bool = True, **_: Any) -> list[Any]:
        inside = (name[len(path) + 1 :] for name in self._members if name.startswith(f"{path}/"))
        paths = sorted({f"{path}/{name.partition('/')[0]}" for name in inside})
        paths = paths or [self.info(path)["name"]]
        return list(map(self.info, paths)) if detail else paths

    def cat_file(
        self, path: str, start: int | None = None, end: int | None = None, **_: Any
    ) -> bytes:
        if path not in self._members:
            raise FileNotFoundError(path)
        try:
            return self._archive.read(self._members[path])[start:end]
        except (zipfile.BadZipFile, EOFError):
            raise DamagedStoreError(f"{path} is damaged; copy the file again") from None

    def _open(self, path: str, mode: str = "rb", **_: Any) -> IO[bytes]:
        return io.BytesIO(self.cat_file(path)) if mode == "rb" else self._refuse()

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise OSError(errno.EROFS, "an exported model is read-only; unzip it to get a store")

    pipe_file = put_file = rm = rm_file = _refuse
