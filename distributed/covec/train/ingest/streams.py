"""Text that can be read only once, or only by its submitter: standard input and Python objects.

It is tokenised before the job is recorded, so that the job can be resumed without it.
"""

from typing import Any

import dask
from distributed import Client

from covec.settings.reading import Reading
from covec.store.files import Store, unique_name
from covec.store.records import digest
from covec.store.tokens import KeptSource, Tokens
from covec.text.tokenizer import Tokenizer
from covec.train.ingest.given import STANDARD_INPUT
from covec.train.ingest.parts import read_rows, read_standard_input
from covec.train.ingest.pieces import report_skipped
from covec.train.ingest.tokenising import save_tokens, write_pieces


def _write_rows(store: Store, tokens_id: str, rows: Any, tokenizer: Tokenizer) -> Tokens:
    return write_pieces(store, tokens_id, read_rows(rows, tokenizer))


def tokenise_stream(
    store: Store, client: Client, stream: Any, reading: Reading, tokenizer: Tokenizer
) -> KeptSource:
    name, label = unique_name(), "python"
    if stream is STANDARD_INPUT:
        label = "stdin"
        parts = [write_pieces(store, name, read_standard_input(reading, tokenizer))]
    elif dask.is_dask_collection(stream):
        write = dask.delayed(_write_rows)
        whole = dask.delayed(tokenizer, traverse=False)
        tasks = [write(store, name, rows, whole) for rows in stream.to_delayed()]
        parts = client.gather(client.compute(tasks))
    else:
        parts = [_write_rows(store, name, stream, tokenizer)]
    manifest = save_tokens(store, name, parts)
    report_skipped(manifest.too_long, manifest.nulls)
    # It is known by its content, so the same text given again replaces itself.
    stamp = digest([[piece.ids.hash, piece.words.hash] for piece in manifest.pieces])
    address = f"{label}:{stamp}"
    return KeptSource(id=name, address=address, size=0, stamp=stamp, tokens=manifest.tokens)
