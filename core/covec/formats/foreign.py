"""Another tool's file as bytes, and the messages that say what is wrong with it.

These formats are defined in bytes, so only their words are decoded.
"""

import codecs
import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO

from covec.contract.errors import BadInputError
from covec.io import content
from covec.io.addresses import shown
from covec.io.files import InputFile, open_file

MAX_LINE_BYTES = 2 << 20
MAX_WORD_BYTES = 4096
_HEAD_BYTES = 4096
_UTF_16 = re.compile(rb"\xff\xfe(.\x00){2}|\xfe\xff(\x00.){2}", re.DOTALL)


def quoted(text: str | bytes) -> str:
    text = text.decode(errors="replace") if isinstance(text, bytes) else text
    return repr(text if len(text) <= 40 else text[:40] + "…")


@dataclass
class ForeignFile:
    address: str
    format: str
    encoding: str = "utf-8"
    errors: str = "strict"
    head: bytes = field(default=b"", init=False)  # the first bytes, once reading has begun
    is_unterminated: bool = field(default=False, init=False)  # the last line has no line feed

    def __post_init__(self) -> None:
        try:
            usable = b"a 1\n".decode(self.encoding) == "a 1\n"
        except (LookupError, UnicodeError):
            usable = False
        if not usable:
            raise BadInputError(
                f"--encoding {self.encoding} is unknown or does not extend ASCII; "
                "save the file as UTF-8"
            )

    def __str__(self) -> str:
        return shown(self.address)

    def refusal(self, place: str, problem: str) -> BadInputError:
        """The error for a fault at a place, or the one that says the file is of another type."""
        return self._other_kind() or BadInputError(f"{self}, {place}: {problem}")

    def mismatch(self, reason: str) -> BadInputError:
        return self._other_kind() or self._not_this_format(reason)

    def reject_other_file_type(self) -> None:
        """Refuse a file of another type. Formats without a header would not notice it."""
        if error := self._other_kind():
            raise error

    def _other_kind(self) -> BadInputError | None:
        kind, fix = content.binary_kind(self.head) or (None, "")
        if kind == content.PARQUET:
            fix = "save `words` and `vectors` with numpy.savez"
        elif _UTF_16.match(self.head):
            kind, fix = "UTF-16 text", "save it as UTF-8"
        elif content.is_web_page(self.head.decode("utf-8-sig", "replace")):
            kind, fix = "a web page", "check its address"
        if kind is None or (kind == content.NUMPY_ARCHIVE and self.format == "npz"):
            return None
        return self._not_this_format(f"it is {kind}; {fix}")

    def _not_this_format(self, reason: str) -> BadInputError:
        return BadInputError(f"{self} is not in the {self.format} format: {reason}")

    @property
    def looks_binary(self) -> bool:
        return re.search(rb"[\x00-\x08\x0e-\x1f\xf8-\xff]", self.head) is not None

    def word(self, raw: bytes, unit: str, number: int) -> str:
        if not 0 < len(raw) <= MAX_WORD_BYTES:
            problem = f"the word {quoted(raw)} does not have 1 to {MAX_WORD_BYTES} bytes"
            raise self.refusal(f"{unit} {number}", problem)
        try:
            return raw.decode(self.encoding, self.errors)
        except UnicodeError:
            fix = "save the file as UTF-8, or give --encoding or --encoding-errors replace"
            problem = f"the word {quoted(raw)} is not {self.encoding}; {fix}"
            raise self.refusal(f"{unit} {number}", problem) from None

    @contextlib.contextmanager
    def _opened(self) -> Iterator[InputFile]:
        with open_file(self.address) as file:
            self.head = file.head[:_HEAD_BYTES]
            if not self.head:
                raise BadInputError(f"{self} is empty")
            yield file

    def blocks(self) -> Iterator[bytes]:
        with self._opened() as file:
            yield from file.blocks()

    @contextlib.contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        with self._opened() as file, file.seekable(local=True) as whole:
            yield whole

    def lines(self) -> Iterator[list[tuple[int, bytes]]]:
        """Batches of the lines that are not blank, with their numbers. Only LF ends a line."""
        number, rest = 1, b""
        for block in self.blocks():
            *lines, rest = (rest + block).split(b"\n")
            if lines and number == 1:
                lines[0] = lines[0].removeprefix(codecs.BOM_UTF8)
            if batch := [item for item in enumerate(lines, number) if item[1].strip()]:
                yield batch
            number += len(lines)
            if len(rest) > MAX_LINE_BYTES:
                raise self.mismatch(f"line {number} is over the limit of {MAX_LINE_BYTES} bytes")
        rest = rest.removeprefix(codecs.BOM_UTF8) if number == 1 else rest
        if rest.strip():
            self.is_unterminated = True
            yield [(number, rest)]
