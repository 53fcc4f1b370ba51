"""Documents from users' files and from Python objects."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count, islice
from typing import Any, NamedTuple

import pyarrow as pa

from covec.contract.errors import BadInputError
from covec.events.frames import frame_batches
from covec.events.ids import IdColumn
from covec.io import content, texts
from covec.io.addresses import STANDARD_STREAM, absolute, shown
from covec.io.batches import Batch, Columns, Selection, match_column
from covec.io.files import MAX_ROW_LENGTH, InputFile
from covec.io.listing import FoundFile
from covec.io.notices import notify
from covec.io.tables import read_columns
from covec.model.documents.ids import ids_of_rows
from covec.settings.documents import DocumentLayout
from covec.settings.reading import Reading
from covec.text.tokenizer import unify_line_ends, well_formed
from covec.train.request import Request

_ID_FIX = "correct it, or choose another --id-column"
_MARKDOWN = (".md", ".markdown", ".mdx", ".rst")
_ID_COLUMNS, _TITLE_COLUMN = ("id", "_id"), "title"
_PYTHON_ROWS = 256
_TEXT_NAME = re.compile(r"\btext\b", re.IGNORECASE)


class Document(NamedTuple):
    id: str | int  # or its row's number, from 1, in the part that was read
    text: str
    source: str  # its file's name; empty for a stream


def is_markdown(file: FoundFile) -> bool:
    return any(f"{suffix}." in f"{file.file_name.lower()}." for suffix in _MARKDOWN)


def _posix(address: str) -> str:
    """Without a URL's credentials, since ids are shown to those who search."""
    return well_formed(shown(address) if "://" in address else address.replace(os.sep, "/"))


def common_root(paths: Sequence[str], files: Sequence[FoundFile]) -> str:
    """The deepest folder that holds all of the files, and each folder that the user named."""
    addresses = [_posix(file.address) for file in files]
    # A file or a pattern that was named shares its folder with the files that it gave.
    named = [_posix(absolute(path)).rstrip("/") + "/" for path in paths]
    prefix = os.path.commonprefix([*addresses, *named]) if addresses else ""  # noqa: RUF071
    return prefix[: prefix.rfind("/") + 1]


def name_from(root: str, address: str) -> str:
    """A file's name in ids. Two files never share one, wherever the command is run."""
    address = _posix(address)
    if address.startswith(root):
        return address.removeprefix(root)
    is_local = address.startswith("/") and root.startswith("/")
    return posixpath.relpath(address, root) if is_local else address


@dataclass(frozen=True)
class DocumentReader:
    reading: Reading
    layout: DocumentLayout
    root: str = ""
    has_markdown: bool = False
    has_several_files: bool = False  # then some may be no documents, but their images

    def is_one_document(self, file: InputFile) -> bool:
        if self.layout.document_per:
            return self.layout.document_per == "file"
        return self.has_markdown and not texts.is_table(file)

    def _is_stray_table(self, file: InputFile) -> bool:
        """A folder of Markdown often has some, such as its site's settings."""
        reading = self.reading
        is_stated = reading.text_columns or reading.header or reading.delimiter
        if is_stated or file.format in ("text", "parquet"):
            return False
        is_among_markdown = self.has_markdown and self.has_several_files
        return is_among_markdown and not _TEXT_NAME.search(file.head_text)

    def of_file(self, file: InputFile) -> Iterator[Document]:
        """One for each row or line, an empty one too, or one for the whole file."""
        name = "" if file.address == STANDARD_STREAM else name_from(self.root, file.address)
        if file.address.lower().endswith(".zip"):
            name = f"{name}/{file.file_name}"
        is_text = not texts.is_table(file)
        is_image = file.file_name.lower().endswith(".svg")
        if self.has_several_files and is_text and (is_image or content.binary_kind(file.head)):
            notify(file.name, "skipped, as it is not plain text")
        elif self.is_one_document(file):
            yield Document(name or 1, file.whole_text(MAX_ROW_LENGTH, "split it"), name)
        elif self._is_stray_table(file):
            notify(file.name, "skipped, as it has no column 'text'; --text-column names another")
        elif is_text:
            if self.layout.id_column:
                raise BadInputError(
                    f"--id-column needs a table, and {file.name} is read as plain text; "
                    "give --corpus-format or --delimiter"
                )
            if self.has_several_files and not self.layout.document_per and not file.start:
                notify(file.name, "each line is a document; --document-per file takes it whole")
            lines = map(_as_text, texts.read_rows(file))
            yield from (Document(number, line, name) for number, line in enumerate(lines, 1))
        else:
            wanted, optional = self._columns()
            batches = read_columns(file, wanted, optional=optional, most_rows=texts.TEXT_BATCH_ROWS)
            yield from self._of_table(file, batches, name)

    def of_python(self, corpus: Any) -> Iterator[Document]:
        """Of texts, a mapping from ids to texts, dicts with a table's columns, or a data frame."""
        if isinstance(corpus, Mapping):
            reader = DocumentReader(Reading(), DocumentLayout(id_column="id"))
            return reader.of_python({"id": id, "text": text} for id, text in corpus.items())
        wanted, optional = self._columns()
        selection = Selection({**wanted, **{name: name for name in optional}}, frozenset(optional))
        unnamed = InputFile(None, "", "the corpus", "", self.reading)  # type: ignore[arg-type]
        is_frame = hasattr(corpus, "iloc") or hasattr(corpus, "__arrow_c_stream__")
        if is_frame and getattr(corpus, "ndim", 2) == 2 and not hasattr(corpus, "dtype"):
            return self._of_table(unnamed, _frame_batches(corpus, selection), "")
        first = list(islice(rows := iter(corpus), 1))
        if first and isinstance(first[0], Mapping):
            return self._of_table(unnamed, _dict_batches(chain(first, rows), selection), "")
        listed = map(_as_text, texts.python_rows(chain(first, rows)))
        return (Document(number, text, "") for number, text in enumerate(listed, 1))

    def _columns(self) -> tuple[Columns, list[str]]:
        """Those that a table must have, and those that it may: the texts, then the ids."""
        wanted, named = dict(texts.text_columns(self.reading)), self.layout.id_column
        optional = [] if self.reading.text_columns else [_TITLE_COLUMN]
        if named:
            return {**wanted, "--id-column": str(named)}, optional
        return wanted, [*_ID_COLUMNS, *optional]

    def _of_table(self, file: InputFile, batches: Iterable[Batch], name: str) -> Iterator[Document]:
        width = len(texts.text_columns(self.reading))
        candidates = range(width, width + (1 if self.layout.id_column else len(_ID_COLUMNS)))
        parser, numbers = IdColumn(), count(1)
        if not file.address:
            parser.was_floats = False  # in Python, the text "1.0" is not a number that was written
        id_place, first_batch = width if self.layout.id_column else None, None
        for batch in filter(len, batches):
            present = next((place for place in candidates if not batch.lacks(place)), None)
            if first_batch is not None and id_place is None and present is not None:
                raise first_batch.fault(0, f"there is no id, as later rows have; {_ID_FIX}")
            id_place = present if id_place is None else id_place
            order = [*range(candidates.stop, len(batch.columns)), *range(width)]  # a title first
            columns = replace(batch, columns=[batch.columns[place] for place in order])
            is_first = first_batch is None and not file.start
            rows = texts.batch_rows(file, columns, len(order), is_first=is_first)
            # Lines before a part of a file would be slow to count, but CSV is never parted.
            ids: Iterable[str | int | None] = numbers
            if id_place is not None:
                ids = ids_of_rows(batch, id_place, parser, rows, _ID_FIX)
            elif file.address and file.format == "csv":
                ids = map(batch.number, range(len(batch)))
            for row, id in zip(rows, ids, strict=False):
                if id is not None:
                    yield Document(id, _as_text(row), name)
            first_batch = first_batch or batch


def reader_of(request: Request) -> DocumentReader:
    assert request.documents is not None
    layout, settings = request.documents.layout, request.documents.settings
    is_folder = len(request.files) > 1
    return DocumentReader(request.reading, layout, settings.root, settings.has_markdown, is_folder)


def _as_text(row: texts.Row) -> str:
    return unify_line_ends(" ".join(row) if isinstance(row, list) else row or "")


def _frame_batches(frame: Any, selection: Selection) -> Iterator[Batch]:
    is_pandas = hasattr(frame, "iloc")
    frame = frame if is_pandas else pa.table(frame)
    names = list(
        map(str, [*frame.columns, *frame.index.names] if is_pandas else frame.schema.names)
    )
    held = {
        flag: name
        for flag, name in selection.wanted.items()
        if flag in selection.required or match_column(names, name)
    }
    for batch in frame_batches(frame, held):
        columns = dict(zip(held, batch.columns, strict=True))
        lacking = pa.nulls(len(batch))
        filled = [columns.get(flag, lacking) for flag in selection.wanted]
        yield replace(batch, names=list(selection.wanted.values()), columns=filled)


def _dict_batches(rows: Iterator[Any], selection: Selection) -> Iterator[Batch]:
    for start in count(0, _PYTHON_ROWS):
        if not (some := list(islice(rows, _PYTHON_ROWS))):
            return
        if not all(isinstance(row, Mapping) for row in some):
            raise BadInputError("the corpus mixes dicts with other rows; give one kind")
        keys = list(dict.fromkeys(map(str, chain.from_iterable(some))))
        yield Batch(
            list(selection.wanted.values()),
            [
                pa.nulls(len(some)) if at is None else [_cell(row.get(keys[at])) for row in some]
                for at in selection.places("the corpus", keys)
            ],
            lambda row, start=start: f"row {start + row + 1} of the corpus",  # type: ignore[misc]
        )


def _cell(value: object) -> object:
    """Ids may be integers, UUIDs or paths."""
    is_kept = value is None or isinstance(value, str | bytes | float | list | tuple | Mapping)
    return value if is_kept else str(value)
