"""An event log as counting takes it: its rows are kept first, and put in order when asked for."""

from dataclasses import dataclass

from covec.contract.errors import BadInputError, NotFoundError
from covec.io.listing import FoundFile
from covec.settings.events import Events
from covec.store.counts import Counts
from covec.store.events import open_log
from covec.store.files import Store
from covec.store.tokens import Dictionary, Piece
from covec.train.cluster.tasks import Runner
from covec.train.ingest.events import keep_files, require_ids_alike
from covec.train.ingest.kept import KeptCorpus
from covec.train.ingest.selection import SelectedLog, select_events, selected_pieces
from covec.train.ingest.sessions import order_events
from covec.train.request import Request


@dataclass(frozen=True)
class KeptEventLog(KeptCorpus):
    events: Events
    selected: SelectedLog
    runner: Runner

    @property
    def identity(self) -> object:
        ids, cuts = [source.id for source in self.sources], self.selected.selection.cuts
        identity = [sorted(ids) if self.events.order_by else ids, self.events]
        return [*identity, cuts.hash] if cuts else identity  # earlier releases cut no group

    def pieces(self, store: Store) -> list[Piece]:
        return list(selected_pieces(self.runner, self.selected))

    def lines(self, runner: Runner, counts_id: str, vocabulary: Dictionary) -> list[Piece]:
        return order_events(runner, counts_id, self.selected, vocabulary)


def keep_log(runner: Runner, request: Request, events: Events) -> KeptEventLog:
    files = [FoundFile(file.address, file.size, file.stamp) for file in request.files]
    sources = request.kept + keep_files(runner, files, request.reading, events)
    if request.parent is not None:
        require_ids_alike(runner.store, sources)
    if not any(source.tokens for source in sources):
        raise BadInputError("the log holds no events; check its path, and the columns' names")
    selected = select_events(runner, open_log(runner.store, sources, events), events)
    return KeptEventLog(sources, request.tokenizer, request.vocab, events, selected, runner)


def log_of(runner: Runner, counts: Counts) -> SelectedLog | None:
    """None for counts of lines, and where `prune --tokens` has removed the log."""
    if counts.method is None or (events := counts.method.events) is None:
        return None
    try:
        return select_events(runner, open_log(runner.store, counts.sources, events), events)
    except NotFoundError:
        return None
