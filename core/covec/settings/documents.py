"""The settings of a model that searches documents."""

from dataclasses import dataclass

from covec.contract.errors import BadInputError
from covec.settings.declaring import Location, Locations, Settings, setting

DOCUMENT_DIM = 256
DOCUMENT_VOCAB = 100_000


@dataclass(frozen=True, kw_only=True)
class DocumentLayout(Settings):
    """What a document is in the user's files."""

    id_column: str | None = setting(
        None,
        "documents: the column that holds ids.",
        metavar="COLUMN",
        usually="id or _id, or else the file and line",
    )
    document_per: str | None = setting(
        None,
        "documents: whether each row or line is a document, or each whole file.",
        choices=("row", "file"),
        usually="row; file for text files if any is Markdown",
    )


@dataclass(frozen=True, kw_only=True)
class Analysis(Settings):
    """How documents become passages and terms. It is fixed for a space."""

    language: str = setting(
        "english",
        "documents: the language of stems and stop words, such as german; or none.",
        metavar="NAME",
    )
    passage_length: int = setting(
        3000,
        "documents: a longer one is searched in passages of at most so many characters.",
        low=100,
        high=1_000_000,
    )

    def __post_init__(self) -> None:
        import Stemmer

        super().__post_init__()
        if self.language != "none" and self.language not in Stemmer.algorithms():
            raise BadInputError(
                f"there are no stems for --language {self.language!r}; "
                f"use none, or one of {', '.join(Stemmer.algorithms())}"
            )


@dataclass(frozen=True, kw_only=True)
class Removing(Settings):
    remove_ids: Location | None = setting(
        None, "documents: remove those whose ids are listed here.", metavar="FILE"
    )


@dataclass(frozen=True, kw_only=True)
class Judging(Settings):
    """A test set for search, in two files."""

    queries: Location | None = setting(
        None,
        "documents: test queries with their ids, as BEIR or TREC writes them.",
        metavar="FILE",
    )
    judgments: Locations = setting(
        (), "documents: which documents are relevant to each of --queries.", metavar="FILE"
    )
