"""What a job was asked to do, complete enough for any machine to resume it."""

from dataclasses import dataclass, field, replace
from typing import Literal

from covec.evaluate.testsets import TestSet
from covec.io.listing import FoundFile
from covec.settings.declaring import added
from covec.settings.events import CatalogLayout, Events
from covec.settings.reading import Reading
from covec.settings.training import Counting, Fitting
from covec.store.documents import Indexing
from covec.store.jobs import JobRecord
from covec.store.tokens import KeptSource
from covec.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class Promotion:
    promote: bool = True
    replaces: int | None = None  # the version that was current when the job was submitted
    checks: list[TestSet] = field(default_factory=list)
    max_drift: float | None = None

    @property
    def is_checked(self) -> bool:
        return bool(self.checks) or self.max_drift is not None


@dataclass(frozen=True)
class Prior:
    """An update takes its parent's vectors as a prior, and counts only the new text."""

    weight: float
    sources: list[str]  # the ids of all the files that were given, known to the parent or not


@dataclass(frozen=True)
class CatalogFiles:
    files: list[FoundFile]
    reading: Reading
    layout: CatalogLayout
    frame: str | None = added(None)  # in place of files, by `catalogs.packed_frame`


@dataclass(frozen=True)
class ItemRequest:
    """What `Recommending` asks of a job on sequences."""

    catalog: CatalogFiles | None = None
    catalog_from: int | None = None  # the version whose catalogue is kept, where none is given
    half_life: str | None = None
    tunes: bool = True


@dataclass(frozen=True)
class Request:
    """It is recorded once, and no stage changes it. What a job has done is in its `Status`."""

    counts: str | None = None  # finished counts to fit, in place of any text
    files: list[FoundFile] = field(default_factory=list)
    kept: list[KeptSource] = field(default_factory=list)  # sources that are tokenised already
    reading: Reading = field(default_factory=Reading)
    usual_reading: Reading | None = None  # for later updates, where it is not `reading`
    events: Events | None = added(None)  # for an event log
    tokenizer: Tokenizer = field(default_factory=Tokenizer)
    counting: Counting = field(default_factory=Counting)
    vocab: list[str] | None = None
    fitting: Fitting | None = None  # None to stop after counting
    usual_fitting: Fitting | None = added(None)  # for later updates, where it is not `fitting`
    chooses_blend: bool = added(False)  # whether spelling is on for prose, and weighed by word
    parent: int | None = None
    prior: Prior | None = added(None)
    items: ItemRequest | None = added(None)
    promotion: Promotion = field(default_factory=Promotion)
    documents: Indexing | None = added(None)
    phrase_search: Literal["join", "list"] | None = added(None)  # "list" does nothing else
    stream_to_join: str | None = added(None)  # a kept source that was read without phrases

    @property
    def first_tokenizer(self) -> Tokenizer:
        """The one that reads the text. Phrases are found in tokens that have none joined."""
        return replace(self.tokenizer, phrases=()) if self.phrase_search else self.tokenizer


@dataclass(frozen=True)
class Submission:
    asked: str  # a digest of the arguments, by which a retry under the job's id is known
    request: Request

    @property
    def FORMAT(self) -> int:
        # An older release would resume an adaptation as an update with the new text alone.
        return 3 if self.request.prior else 1


def find_submission(record: JobRecord) -> Submission | None:
    return record.store.find(record.key("request"), Submission)


def read_request(record: JobRecord) -> Request:
    return record.store.read(record.key("request"), Submission).request
