"""What ingesting hands to counting: a corpus that the store keeps as pieces of token ids."""

from dataclasses import dataclass

from covec.contract.errors import BadInputError
from covec.store.files import Store
from covec.store.tokens import Dictionary, KeptSource, Piece, pieces_of
from covec.text.tokenizer import Tokenizer
from covec.train.cluster.tasks import Runner


@dataclass(frozen=True)
class KeptCorpus:
    """Lines of tokens. `event_log.KeptEventLog` has the same methods for rows in any order."""

    sources: list[KeptSource]
    tokenizer: Tokenizer  # the request's, with any phrases that were found
    vocab: list[str] | None  # likewise

    def require_tokens(self) -> None:
        if not any(source.tokens for source in self.sources):
            raise BadInputError(
                "the corpus holds no tokens; check its path, format and --text-column"
            )

    @property
    def identity(self) -> object:
        """All that decides its lines. Counts are named by a digest of it."""
        return sorted([source.id, source.span or ()] for source in self.sources)

    def pieces(self, store: Store) -> list[Piece]:
        """In any order, for the vocabulary."""
        return list(pieces_of(store, self.sources))

    def lines(self, runner: Runner, counts_id: str, vocabulary: Dictionary) -> list[Piece]:
        """In the order in which windows are counted."""
        return self.pieces(runner.store)
