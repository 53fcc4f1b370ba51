"""Finding phrases in kept tokens.

ngrams counts word n-grams, choosing says which are phrases, finding runs both on the cluster,
and rejoining writes the tokens again with the phrases joined.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Phrase:
    words: tuple[str, ...]
    count: int
    cohesion: float  # see `choosing`

    @property
    def text(self) -> str:
        return " ".join(self.words)


@dataclass(frozen=True)
class Found:
    """What `covec phrases` leaves in its job's record."""

    phrases: list[Phrase]
