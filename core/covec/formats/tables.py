"""Exports for tools that read tables: Parquet, and the embedding projector's files."""

import logging
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from covec.formats.exported import ExportedVersion, require_writable
from covec.formats.foreign import quoted
from covec.formats.text import decimal_rows
from covec.io.output import as_text_cell
from covec.store.quantization import quantize

PROJECTOR_FILES = ("vectors.tsv", "metadata.tsv", "projector_config.pbtxt")
_PROJECTOR_CONFIG = """embeddings {
  tensor_name: "covec"
  tensor_path: "vectors.tsv"
  metadata_path: "metadata.tsv"
}
"""

log = logging.getLogger(__name__)


def write_parquet(file: IO[bytes], exported: ExportedVersion) -> None:
    version, counts, dtype = exported.version, exported.frequencies, exported.dtype
    vector = pa.list_(pa.from_numpy_dtype(dtype), version.dim)
    fields = {"word": pa.string(), "count": pa.int64(), "vector": vector}
    schema = pa.schema(
        fields | ({"scale": pa.float32()} if dtype == "int8" else {}),
        metadata={"covec.version": str(version.number), "covec.space": version.description.space},
    )
    # Parquet gives an int8 four bytes, unless it is in a dictionary.
    with pq.ParquetWriter(file, schema, use_dictionary=dtype == "int8") as writer:
        for ids, vectors in exported.rows():
            values, scales = quantize(vectors, dtype)
            columns = [
                exported.words[ids],
                pa.nulls(len(vectors)) if counts is None else counts[ids],
                pa.FixedSizeListArray.from_arrays(values.ravel(), version.dim),
                *([] if scales is None else [scales]),
            ]
            writer.write_table(pa.table(columns, schema=schema))


def write_projector(folder: Path, exported: ExportedVersion) -> None:
    words, counts = exported.words, exported.frequencies
    require_writable(words, r"[\t\n\r]", "projector", "npz or parquet")
    vectors_path, metadata_path, config_path = (folder / name for name in PROJECTOR_FILES)
    with vectors_path.open("wb") as file:
        for _, vectors in exported.rows():
            rows = decimal_rows(vectors, "\t", exported.dtype)
            file.write("".join(f"{row}\n" for row in rows).encode())
    # Always two columns: alone on its line, a word of white space would be skipped as blank.
    title, values = ("rank", range(1, len(words) + 1)) if counts is None else ("count", counts)
    cells = list(map(as_text_cell, words))
    with metadata_path.open("w", encoding="utf-8", newline="\n") as metadata:
        metadata.write(f"word\t{title}\n")
        metadata.writelines(f"{cell}\t{value}\n" for cell, value in zip(cells, values, strict=True))
    if marked := [word for word, cell in zip(words, cells, strict=True) if cell != word]:
        log.warning(
            "put ' before %d word(s), such as %s, that a spreadsheet would not show as text",
            *(len(marked), quoted(marked[0])),
        )
    config_path.write_text(_PROJECTOR_CONFIG)
