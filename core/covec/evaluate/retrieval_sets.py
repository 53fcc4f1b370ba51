"""Test sets for search: queries and relevance judgments, in BEIR's and TREC's formats."""

import html
import logging
import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from covec.contract.errors import BadInputError
from covec.evaluate.table import number, read_table
from covec.evaluate.testsets import TestSet
from covec.events.ids import IdColumn
from covec.io import texts
from covec.io.addresses import shown
from covec.io.batches import Batch, match_column
from covec.io.files import InputFile, open_file
from covec.io.tables import read_columns
from covec.model.documents.ids import ids_of_rows
from covec.settings.declaring import Location, Locations, locations
from covec.settings.documents import Judging
from covec.settings.reading import Reading, TableOptions

_MAX_TOPICS_LENGTH = 64_000_000  # characters; the file is parsed whole
_ID_COLUMNS = "_id", "id", "qid", "query_id", "query-id"
_TEXT_COLUMNS = "text", "query", "question"
_BEIR_COLUMNS = "query-id", "corpus-id", "score"
_TOPIC = re.compile(r"<top(?:ic)?(?=[\s>])", re.IGNORECASE)
_TOPIC_ID = re.compile(r"""\A\s+number=["']([^"'<]+)|<num>\s*(?:Number:\s*)?([^\s<]+)""", re.I)
_TOPIC_TEXT = re.compile(r"<(?:title|query)>\s*(?:Topic:)?([^<]*)", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"0*([1-9][0-9]*|0)(?:\.0+)?")
_USUAL = TableOptions()
_ID_FIX = "correct the row"
_JUDGMENT_FIX = (
    "a judgment is a query's id, a document's id and a grade, as in BEIR, or has TREC's four fields"
)

log = logging.getLogger(__name__)


class Topic(NamedTuple):
    """A query with its id."""

    id: str
    text: str


def plain_number(id: str) -> str:
    """51 for 051, as TREC's early topics have it, and for 51.0, as pandas may write it."""
    return found[1] if (found := _WHOLE_NUMBER.fullmatch(id)) else id


def read_queries(path: Location, reading: Reading | None = None) -> Iterator[Topic]:
    """From TREC's topics, a table, or lines. Without ids, they are numbered from 1."""
    with open_file(path, reading) as file:
        first, options = file.head_text.lstrip().partition("\n")[0], file.options
        is_stated = options.header or options.delimiter or options.text_columns
        if is_stated or file.format not in ("text", "csv"):
            yield from _table_queries(file)
        elif first.startswith("<") and _TOPIC.search(file.head_text):
            yield from _topics(file)
        elif "\t" in first and not _names_columns(first.split("\t")):
            yield from _tabbed_queries(file)
        elif "\t" in first or file.format == "csv":
            yield from _table_queries(file)
        else:
            numbered = enumerate(file.lines(), 1)
            yield from (Topic(str(at), line) for at, line in numbered if line.strip())


def _names_columns(fields: list[str]) -> bool:
    return any(match_column(fields, name) for name in _TEXT_COLUMNS)


def _topics(file: InputFile) -> Iterator[Topic]:
    topics = _TOPIC.split(file.whole_text(_MAX_TOPICS_LENGTH, "write a query a line"))[1:]
    for place, topic in enumerate(topics, 1):
        id, text = _TOPIC_ID.search(topic), _TOPIC_TEXT.search(topic)
        if not (id and text):
            raise BadInputError(f"{file.name}: topic {place} lacks its <num> or its <title>")
        name = id[1] or id[2]
        yield Topic(plain_number(name), " ".join(html.unescape(text[1]).split()))


def _tabbed_queries(file: InputFile) -> Iterator[Topic]:
    for at, line in enumerate(file.lines(), 1):
        id, tab, text = line.partition("\t")
        if tab and id.strip():
            yield Topic(id.strip(), text)
        elif line.strip():
            raise file.fault(at, "expected an id, a tab and a query, as in the first line")


def _table_queries(file: InputFile) -> Iterator[Topic]:
    named = texts.text_columns(file.options) if file.options.text_columns else {}
    optional = [*([] if named else _TEXT_COLUMNS), *_ID_COLUMNS]
    width, parser, count = len(named) or len(_TEXT_COLUMNS), IdColumn(), 0
    for batch in read_columns(file, named, optional=optional):
        present = [place for place in range(len(batch.columns)) if not batch.lacks(place)]
        if not present or present[0] >= width:
            raise BadInputError(f"{file.name} has no column of queries; call it text")
        chosen = range(width) if named else present[:1]
        own = Batch(batch.names, [batch.columns[place] for place in chosen], batch.place)
        rows = texts.batch_rows(file, own, len(chosen))
        id_place = next((place for place in present if place >= width), None)
        ids: Iterable[object] = range(count + 1, (count := count + len(rows)) + 1)
        ids = ids if id_place is None else ids_of_rows(batch, id_place, parser, rows, _ID_FIX)
        for id, row in zip(ids, rows, strict=True):
            if id is not None:
                yield Topic(str(id), " ".join(row) if isinstance(row, list) else row or "")


def read_judgments(path: Location, options: TableOptions = _USUAL) -> dict[str, dict[str, float]]:
    """For each query's id, the grades of its relevant documents: those graded above zero."""
    table, places = read_table(path, 3, options), [0, -2, -1]
    judged: dict[str, dict[str, float]] = {}
    has_begun = False
    for row in table.rows:
        is_full = len(row.cells) == table.width and table.width in (3, 4)
        query, document, grade = (row.cells[at] if is_full else "" for at in places)
        if query and document and (value := number(grade)) is not None:
            has_begun = True
            if value > 0:
                judged.setdefault(query, {})[document] = value
        elif has_begun or row is table.rows[-1]:
            raise table.refusal(row, _JUDGMENT_FIX)
        elif is_full:  # a header; a row of another width is a title
            has_begun, named = True, [match_column(row.cells, name) for name in _BEIR_COLUMNS]
            places = [row.cells.index(str(name)) for name in named] if all(named) else places
    return judged


def _beir_queries(judgments: str) -> str:
    folder = os.path.dirname(os.path.abspath(judgments))
    path = os.path.join(os.path.dirname(folder), "queries.jsonl")
    if os.path.basename(folder) != "qrels" or not os.path.exists(path):
        raise BadInputError(
            f"a test of search has two files, and {shown(judgments)} is one; "
            "give --queries FILE and --judgments FILE, or a folder in BEIR's layout"
        )
    return path


def read_search_set(
    judgments: str, queries: Location | None, options: TableOptions = _USUAL
) -> TestSet:
    """The queries that have a relevant document. A folder in BEIR's layout holds both files."""
    name = shown(judgments)
    if os.path.isdir(judgments):
        judgments = os.path.join(judgments, "qrels", "test.tsv")
    queries = os.fspath(_beir_queries(judgments) if queries is None else queries)
    judged, asked = read_judgments(judgments, options), dict[str, str]()
    if not judged:
        raise BadInputError(f"{shown(judgments)} grades no document above zero; check the path")
    numbers, respelled = {plain_number(id): id for id in judged}, dict[str, str]()
    # The other options would misread a file of another layout than the judgments'.
    for id, text in read_queries(queries, Reading(quoting=options.quoting)):
        if id not in judged and plain_number(id) in numbers:
            respelled.setdefault(numbers[plain_number(id)], text)
        elif id in judged and asked.setdefault(id, text) != text:
            raise BadInputError(
                f"two queries in {shown(queries)} have the id {id!r:.80}; remove one"
            )
    asked |= {id: text for id, text in respelled.items() if id not in asked}
    missing = [id for id in judged if id not in asked]
    if not asked:
        raise BadInputError(
            f"{shown(queries)} has none of the ids in {shown(judgments)}, such as "
            f"{missing[0]!r:.80}; check that the two files belong together"
        )
    if missing:
        message = "%s: left out %d judged queries that %s lacks, such as %.80r"
        log.warning(message, name, len(missing), shown(queries), missing[0])
    rows = [[id, text, judged[id]] for id, text in asked.items()]
    return TestSet(name=name, kind="search", rows=rows)


def read_search_sets(
    paths: Locations, asked: Judging, options: TableOptions = _USUAL
) -> list[TestSet]:
    """One for each path and each of --judgments."""
    judgments = [*locations(paths), *locations(asked.judgments)]
    if asked.queries is not None and not judgments:
        raise BadInputError("--queries needs --judgments, which says what each one should find")
    return [read_search_set(path, asked.queries, options) for path in judgments]
