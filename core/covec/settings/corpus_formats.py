"""The formats in which a corpus may come. A new one is a row here, and the function that reads it.

Readers are named, not imported, so that listing the formats in `--help` loads no Arrow.
"""

from typing import Literal, NamedTuple


class CorpusFormat(NamedTuple):
    suffixes: tuple[str, ...]  # without the dot
    # `module:function`, which takes an InputFile and a Selection and yields Batches.
    reader: str | None = None
    # Where a large file may be cut, so that several workers read it.
    split_at: Literal["lines", "row groups"] | None = None
    aliases: tuple[str, ...] = ()  # other values of --corpus-format


CORPUS_FORMATS = {
    "text": CorpusFormat(("txt",), None, "lines"),
    "jsonl": CorpusFormat(
        ("jsonl", "ndjson", "json"), "covec.io.json_rows:json_batches", "lines", ("json",)
    ),
    # A line feed may be within a quoted field, so CSV is never cut.
    "csv": CorpusFormat(("csv", "tsv"), "covec.io.delimited:csv_batches", None, ("tsv",)),
    "parquet": CorpusFormat(("parquet", "pq"), "covec.io.parquet:parquet_batches", "row groups"),
}

FORMAT_BY_NAME = {
    given: name for name, format in CORPUS_FORMATS.items() for given in (name, *format.aliases)
}
FORMAT_BY_SUFFIX = {
    suffix: name for name, format in CORPUS_FORMATS.items() for suffix in format.suffixes
}
