"""A table of ids and their titles, by which people know the items of a model."""

import csv
import re
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice

from covec.contract.errors import BadInputError
from covec.events.id_lists import ID_NAMES, best_name, header_candidates
from covec.events.ids import IdColumn
from covec.io.batches import Batch
from covec.io.dialects import Dialect
from covec.io.files import InputFile, open_file
from covec.io.notices import notify
from covec.io.tables import nulled, read_columns
from covec.settings.declaring import Location
from covec.settings.reading import SPACE, Reading, TableOptions

MAX_LABELS = 10_000_000
MAX_TITLE_LENGTH = 300  # characters; the rest is cut

_TITLE_NAMES = r"title|label", r"name", r"\w+[ _-]?(title|label|name)", r"description"
_DELIMITER = re.compile(r"[\t,;|]")
_FLOAT_ID = re.compile(r"\d+\.0+\b")
_BATCH_ROWS = 100_000
_FIX = "name the columns id and title, in a header or with --header"


def read_labels(path: Location, options: TableOptions | None = None) -> dict[str, str]:
    """Titles by id, from columns named like id and title, or else from the only two."""
    labels: dict[str, str] = {}
    repeated, ids = [], IdColumn()
    reading = Reading.of(options or TableOptions())
    with open_file(path, None if reading == Reading() else reading) as file:
        for batch in _ids_and_titles(file):
            titles = batch.array(1).to_pylist()
            for key, title in zip(ids.of(batch, 0).to_pylist(), titles, strict=True):
                title = "" if title is None else " ".join(str(title).split())[:MAX_TITLE_LENGTH]
                if key and title and labels.setdefault(key, title) != title:
                    repeated.append(key)
            if len(labels) > MAX_LABELS:
                raise BadInputError(f"{file.name} has over {MAX_LABELS:,} labels, the limit")
    if not labels:
        raise BadInputError(f"{file.name} holds no label; write an id and its title in each row")
    if repeated:
        notify(
            file.name, f"some ids have several titles, as {repeated[0]!r} has; the first is used"
        )
    return labels


def labels_among(labels: Mapping[str, str], words: Container[str]) -> dict[str, str]:
    """The labels of a model's words. Training on text puts ids in lower case."""
    lowered = ((key.lower(), title) for key, title in labels.items() if key not in words)
    return {key: title for key, title in chain(lowered, labels.items()) if key in words}


def _named(names: Sequence[str]) -> tuple[str, str] | None:
    """The names of the id's column and the title's."""
    key, title = best_name(names, ID_NAMES), best_name(names, _TITLE_NAMES)
    return (key, title) if key and title else None


def _ids_and_titles(file: InputFile) -> Iterator[Batch]:
    if file.format not in ("text", "csv"):
        return _typed_batches(file)
    file.require_list("a table of labels")
    # --header may be meant for a test set that the same command reads.
    for fields in (*header_candidates(file), file.options.header or ()):
        if names := _named(fields):
            return read_columns(file, dict(zip(("id", "title"), names, strict=True)))
    return _line_batches(file)


def _typed_batches(file: InputFile) -> Iterator[Batch]:
    for batch in read_columns(file, {}):
        names = list(batch.names)
        if chosen := _named(names):
            places = list(map(names.index, chosen))
        elif len(batch) == 1 and file.format == "jsonl":  # one object, of titles by id
            titles = [batch.values(at)[0] for at in range(len(names))]
            yield Batch(["id", "title"], [names, titles], lambda _: file.name)
            continue
        elif len(names) == 2:
            places = [0, 1]
        else:
            raise BadInputError(f"{file.name} has {len(names)} columns; name two id and title")
        yield Batch([names[at] for at in places], [batch.columns[at] for at in places], batch.place)


def _line_batches(file: InputFile) -> Iterator[Batch]:
    pairs = _line_pairs(file)
    while rows := list(islice(pairs, _BATCH_ROWS)):
        lines, *columns = map(list, zip(*rows, strict=True))
        columns = [nulled(column, file.options.null_values) for column in columns]
        yield Batch(["id", "title"], columns, partial(_place, file, lines))


def _place(file: InputFile, lines: Sequence[int], row: int) -> str:
    return file.place(lines[row])


def _line_pairs(file: InputFile) -> Iterator[tuple[int, str, str]]:
    """Two columns without a header, or with one that does no harm as the label of no item."""
    given, is_first = file.options.delimiter, True
    delimiter = given if given == SPACE or (given and given in file.head_text) else None
    for number, line in enumerate(file.lines(), 1):
        # A title may hold any delimiter but a tab, so otherwise the one after the id decides.
        if delimiter is None and (found := _DELIMITER.search(line)):
            delimiter = "\t" if "\t" in line.strip() else found[0]
        if delimiter is None:
            continue
        dialect = Dialect(delimiter, file.options.quoting)
        try:
            fields = next(dialect.records([line]), [])
        except csv.Error:  # a quote that is part of the title, as in "Best" Soap
            if line.count('"') % 2:
                raise file.fault(number, f"a quote is not closed on this line; {_FIX}") from None
            fields = Dialect(delimiter, "none").fields(line)
        if delimiter == SPACE:
            fields = [*fields[:1], " ".join(fields[1:])]
        if any(map(str.strip, fields[2:])):
            raise file.fault(number, f"this row has {len(fields)} fields, not two; {_FIX}")
        if len(fields) > 1:
            # A header would keep the ids below it from being taken for floats.
            if not (is_first and _is_above_floats(file, fields[0])):
                yield number, fields[0], fields[1]
            is_first = False


def _is_above_floats(file: InputFile, key: str) -> bool:
    lines = list(filter(str.strip, file.head_text.split("\n")))[1:3]
    return key.isidentifier() and any(map(_FLOAT_ID.match, lines))
