"""What a token is. Training and queries both take their tokens from this definition."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from covec.contract.arguments import well_formed
from covec.contract.errors import BadInputError
from covec.settings.declaring import added
from covec.text import segmentation
from covec.text.huggingface import HuggingFace
from covec.text.splitters import (
    MAX_TOKEN_LENGTH as MAX_TOKEN_LENGTH,
)
from covec.text.splitters import SegmentedWords, Splitter, Whitespace, Words, WordsRevision1

# A version keeps its revision for good. To change what any text's tokens are, add one.
NEWEST_REVISION = 2
NAMED_KINDS = ("words", "whitespace", "icu")  # those that `--tokenizer` takes by name

PHRASE_JOINT = "_"
LINE_END = -1  # among token ids


def unify_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


@lru_cache(maxsize=16)
def _splitter(kind: str, keep_case: bool, revision: int, definition: str | None) -> Splitter:
    if definition is not None:
        return HuggingFace(definition)
    if kind == "whitespace":
        return Whitespace()
    if kind == "icu":
        return SegmentedWords(not keep_case)
    return (Words if revision > 1 else WordsRevision1)(not keep_case)


@dataclass(frozen=True)
class Tokenizer:
    """The stored identity of a tokeniser: equal records give equal tokens.

    Its `splitter` holds the rules. Other modules ask that, or a property here, and never `kind`.
    """

    kind: str = "words"  # one of NAMED_KINDS, or "huggingface"
    keep_case: bool = False
    phrases: tuple[tuple[str, ...], ...] = ()
    revision: int = added(1)
    # Another tool joined phrases and left no list, so a text's New York is the key New_York.
    unlisted_phrases: bool = added(False)
    icu_version: str | None = added(None)  # for "icu": the release whose dictionaries cut the text
    # For "huggingface": the text of its tokenizer.json.
    definition: str | None = field(default=None, repr=False, metadata={"added": True})

    def __post_init__(self) -> None:
        if self.kind not in (NAMED_KINDS if self.definition is None else ("huggingface",)):
            raise BadInputError(
                f"there is no tokenizer {self.kind!r}; use {', '.join(NAMED_KINDS)} or FILE.json"
            )
        if not 1 <= self.revision <= NEWEST_REVISION:
            raise BadInputError(
                f"the tokeniser's rules are revision {self.revision}, not 1 to {NEWEST_REVISION}"
            )
        # Sorted, so that tokenisers which act alike are equal and are stored alike.
        phrases = sorted({tuple(phrase) for phrase in self.phrases if len(phrase) > 1})
        object.__setattr__(self, "phrases", tuple(phrases))

    @classmethod
    def newest(
        cls, kind: str = "words", keep_case: bool = False, phrases: Iterable[Iterable[str]] = ()
    ) -> "Tokenizer":
        """One for new text. The plain constructor gives that of a store which names no revision."""
        icu = segmentation.icu_version() if kind == "icu" else None
        return cls(kind, keep_case, tuple(map(tuple, phrases)), NEWEST_REVISION, icu_version=icu)

    @classmethod
    def from_definition(cls, definition: str) -> "Tokenizer":
        return cls("huggingface", revision=NEWEST_REVISION, definition=definition)

    @property
    def splitter(self) -> Splitter:
        return _splitter(self.kind, self.keep_case, self.revision, self.definition)

    @property
    def makes_words(self) -> bool:
        """Whether tokens are words of a language, and not ids or pieces taken as written."""
        return self.definition is None and self.splitter.makes_words

    @property
    def is_verbatim(self) -> bool:
        """Whether a token is whatever stands between white space."""
        return self.kind == "whitespace"

    @property
    def segments(self) -> bool:
        """Whether it cuts scripts that have no spaces into words."""
        return self.kind == "icu"

    @property
    def lowers_case(self) -> bool:
        return self.splitter.lowers_case

    @property
    def token_character(self) -> str:
        return self.splitter.token_character

    @property
    def counts_capitals(self) -> bool:
        """Never in revision 1, whose piped text is known again by the bytes of its pieces."""
        return self.revision > 1

    @property
    def may_cut_lines(self) -> bool:
        """Whether the two sides of any space give the same tokens when they are read apart."""
        return self.splitter.splits_at_spaces and not self.phrases

    @property
    def may_adapt(self) -> bool:
        """Whether `suited_to` depends on the sample."""
        return self.kind == "words" and self.revision > 1

    def suited_to(self, sample: str) -> "Tokenizer":
        """For a new corpus with this sample: `words` becomes `icu` if the text needs it."""
        if not (self.may_adapt and segmentation.needs_segmentation(sample)):
            return self
        icu = replace(self, kind="icu", icu_version=segmentation.icu_version())
        phrases = tuple(tuple(icu.candidates(" ".join(phrase))) for phrase in self.phrases)
        return replace(icu, phrases=phrases)

    def without_segmentation(self) -> "Tokenizer":
        return replace(self, kind="words", icu_version=None) if self.segments else self

    def library_mismatch(self) -> str | None:
        """Why this machine may give other tokens than the one that made the record, if it may."""
        if self.icu_version is None or self.icu_version == (here := segmentation.icu_version()):
            return None
        return (
            f"the text was cut into words by ICU {self.icu_version}, and this machine has ICU "
            f"{here}, which may cut it differently; install the same icu4py everywhere, or train "
            "again from the whole corpus"
        )

    def summary(self) -> dict[str, object]:
        """For `info`: the stored fields, with sizes in place of the long ones."""
        added_fields = {
            "revision": self.revision > 1 and self.revision,
            "unlisted_phrases": self.unlisted_phrases,
            "icu_version": self.icu_version,
            "definition_bytes": self.definition and len(self.definition.encode()),
        }
        shown = {"kind": self.kind, "keep_case": self.keep_case, "phrases": len(self.phrases)}
        return shown | {name: value for name, value in added_fields.items() if value}

    def split(self, text: str) -> list[str]:
        return [token for line in self.split_lines(text) for token in line]

    def split_lines(self, text: str) -> list[list[str]]:
        """The tokens of each line. No phrase spans a line end."""
        lines, tokens = unify_line_ends(well_formed(text)).split("\n"), self.splitter.tokens
        if not lines[-1]:
            lines.pop()
        return [
            self._join_phrases([token for token in tokens(line) if len(token) <= MAX_TOKEN_LENGTH])
            for line in lines
        ]

    def candidates(self, text: str) -> list[str]:
        """The tokens before the length limit and the phrases are applied."""
        return self.splitter.tokens(well_formed(text))

    @cached_property
    def _prefixes(self) -> dict[tuple[str, ...], bool]:
        """Every beginning of a phrase, and whether it is a phrase itself."""
        prefixes = {p[:length]: False for p in self.phrases for length in range(1, len(p))}
        return prefixes | dict.fromkeys(self.phrases, True)

    def _join_phrases(self, tokens: list[str]) -> list[str]:
        """From the left, join the longest phrase that starts at each token."""
        if not self.phrases:
            return tokens
        joined, start = [], 0
        while start < len(tokens):
            stop = start + 1
            for end in range(start + 1, len(tokens) + 1):
                is_phrase = self._prefixes.get(tuple(tokens[start:end]))
                if is_phrase is None:
                    break
                if is_phrase:
                    stop = end
            joined.append(PHRASE_JOINT.join(tokens[start:stop]))
            start = stop
        return joined
