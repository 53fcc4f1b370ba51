"""Sequences to ask a model about: one a line or row, or those of an event log."""

from collections.abc import Iterator, Sequence

from covec.events.sequences import Session, stream_sessions
from covec.io.addresses import STANDARD_STREAM
from covec.io.files import members, open_file
from covec.io.listing import FoundFile
from covec.io.texts import is_table, read_rows
from covec.settings.declaring import Chosen
from covec.settings.events import Events
from covec.settings.reading import Reading
from covec.text.tokenizer import Tokenizer

_AS_WRITTEN = Tokenizer("whitespace")


def events_of(files: Sequence[FoundFile], chosen: Chosen, usual: Events | None) -> Events:
    """How the files are a log, if they are. A table is one if the model's corpus, `usual`, was."""
    reading = chosen.over(Reading())
    if reading.text_column or reading.corpus_format == "text":
        usual = None
    elif usual and files[0].address == STANDARD_STREAM:  # which cannot be read twice
        is_log = chosen.among(Events) or reading.corpus_format or reading.header
        usual = usual if is_log else None
    elif usual:
        with open_file(files[0].address, reading) as file:
            usual = usual if any(map(is_table, members(file))) else None
    return chosen.over(usual or Events())


def read_histories(
    files: Sequence[FoundFile], reading: Reading, events: Events, after: str | None = None
) -> Iterator[Session]:
    """A log's sessions; or else every line or row, empty ones too, with no group."""
    if events.is_log:
        yield from stream_sessions([found.address for found in files], events, reading, after)
        return
    for found in files:
        with open_file(found.address, reading) as file:
            rows = (row for each in members(file) for row in read_rows(each, as_items=True))
            for row in rows:
                yield Session("", _AS_WRITTEN.split(row) if isinstance(row, str) else row or [])
