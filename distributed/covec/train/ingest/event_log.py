"""An event log as counting takes it: its rows are kept first, and put in order when asked for."""

from dataclasses import dataclass

from covec.contract.errors import BadInputError
from covec.io.listing import FoundFile
from covec.settings.events import Events
from covec.store.events import open_log
from covec.store.files import Store
from covec.store.tokens import Dictionary, Piece
from covec.train.cluster.tasks import Runner
from covec.train.ingest.events import keep_files
from covec.train.ingest.kept import KeptCorpus
from covec.train.ingest.sessions import order_events
from covec.train.request import Request


@dataclass(frozen=True)
class KeptEventLog(KeptCorpus):
    events: Events

    def require_tokens(self) -> None:
        if not any(source.tokens for source in self.sources):
            raise BadInputError("the log holds no events; check its path, and the columns' names")

    @property
    def identity(self) -> object:
        ids = [source.id for source in self.sources]
        return [sorted(ids) if self.events.order_by else ids, self.events]

    def pieces(self, store: Store) -> list[Piece]:
        return list(open_log(store, self.sources, self.events).pieces)

    def lines(self, runner: Runner, counts_id: str, vocabulary: Dictionary) -> list[Piece]:
        log = open_log(runner.store, self.sources, self.events)
        return order_events(runner, counts_id, log, vocabulary)


def keep_log(runner: Runner, request: Request, events: Events) -> KeptEventLog:
    files = [FoundFile(file.address, file.size, file.stamp) for file in request.files]
    sources = request.kept + keep_files(runner, files, request.reading, events)
    return KeptEventLog(sources, request.tokenizer, request.vocab, events)
