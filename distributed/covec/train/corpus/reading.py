"""How a corpus's files are to be read: the user's options, and what a file's name says."""

import codecs
from dataclasses import dataclass
from pathlib import PurePosixPath

from covec.contract.errors import BadInputError

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst", ".zip")
_FORMATS = {
    ".txt": "text",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".csv": "csv",
    ".tsv": "csv",
    ".parquet": "parquet",
    ".pq": "parquet",
}


def compression_of(name: str) -> str | None:
    suffix = PurePosixPath(name).suffix.lower()
    return suffix if suffix in COMPRESSIONS else None


@dataclass(frozen=True)
class Reading:
    corpus_format: str | None = None  # None: by each file's suffix
    text_column: str | None = None  # None: the column called "text"
    encoding: str = "utf-8"
    encoding_errors: str = "strict"

    def __post_init__(self) -> None:
        if self.corpus_format not in (None, *_FORMATS.values()):
            raise BadInputError(
                f"there is no --corpus-format {self.corpus_format!r}; "
                "use text, jsonl, csv or parquet"
            )
        if self.corpus_format == "text" and self.text_column is not None:
            raise BadInputError("plain text has no columns; drop --text-column or --corpus-format")
        if self.encoding_errors not in ("strict", "replace", "ignore"):
            raise BadInputError(
                f"there is no --encoding-errors {self.encoding_errors!r}; "
                "use strict, replace or ignore"
            )
        try:
            "a".encode(self.encoding, self.encoding_errors)
        except (LookupError, ValueError):
            raise BadInputError(
                f"there is no --encoding {self.encoding!r}; "
                "use a name such as utf-8, cp1252 or utf-16"
            ) from None

    @property
    def is_utf8(self) -> bool:
        return codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig")

    def format_of(self, name: str) -> str:
        path = PurePosixPath(name.lower())
        suffix = PurePosixPath(path.stem).suffix if compression_of(name) else path.suffix
        known = self.corpus_format or _FORMATS.get(suffix)
        if known is None and self.text_column is not None:
            raise BadInputError(
                f"--text-column needs a table, and the name of {name} does not say which kind; "
                "add --corpus-format jsonl, csv or parquet"
            )
        return known or "text"
