"""Text that can be read only once, or only by its submitter: standard input and Python objects.

It is tokenised before the job is recorded, so that the job can be resumed without it.
"""

from dataclasses import replace
from typing import Any

import dask
from distributed import Client

from covec.store.files import Store, unique_name
from covec.store.records import digest
from covec.store.tokens import KeptSource, Tokens
from covec.text.tokenizer import Tokenizer
from covec.train.ingest.given import STANDARD_INPUT
from covec.train.ingest.parts import python_source, read_rows, read_sources, standard_input
from covec.train.ingest.pieces import report_skipped
from covec.train.ingest.tokenising import save_tokens, write_pieces
from covec.train.ingest.tokenizer_choice import sample_of_rows, spread, suited_to_stream
from covec.train.request import Request

_SAMPLED_PARTITIONS = 3


def tokenise_stream(
    store: Store, client: Client, stream: Any, request: Request
) -> tuple[KeptSource, Request]:
    """The kept tokens, and the request with the tokeniser that suits them."""
    name, label = unique_name(), "stdin" if stream is STANDARD_INPUT else "python"
    may_adapt = request.parent is None and request.tokenizer.may_adapt
    if dask.is_dask_collection(stream):
        partitions = list(stream.to_delayed())
        if may_adapt:
            tokenizer = request.tokenizer.suited_to(_sample_of_partitions(client, partitions))
            request = replace(request, tokenizer=tokenizer)
        write, whole = dask.delayed(_write_rows), dask.delayed(_reader(request), traverse=False)
        parts = client.gather(client.compute([write(store, name, p, whole) for p in partitions]))
    else:
        is_piped, as_items = stream is STANDARD_INPUT, request.tokenizer.is_verbatim
        sources = (
            standard_input(request.reading, as_items)
            if is_piped
            else iter([python_source(stream, as_items)])
        )
        if may_adapt and isinstance(stream, list | tuple):
            request = replace(
                request, tokenizer=request.tokenizer.suited_to(sample_of_rows(stream))
            )
        elif may_adapt:
            tokenizer, sources = suited_to_stream(request.tokenizer, sources)
            request = replace(request, tokenizer=tokenizer)
        parts = [write_pieces(store, name, read_sources(sources, _reader(request)))]
    manifest = save_tokens(store, name, parts)
    report_skipped(manifest.too_long, manifest.nulls)
    # It is known by its content, so the same text given again replaces itself.
    stamp = digest([[piece.ids.hash, piece.words.hash] for piece in manifest.pieces])
    source = KeptSource(
        id=name, address=f"{label}:{stamp}", size=0, stamp=stamp, tokens=manifest.tokens
    )
    return source, replace(request, stream_to_join=name if _joins_later(request) else None)


def _joins_later(request: Request) -> bool:
    """A stream is known by its tokens, so phrases that were found since must not show in them."""
    return request.tokenizer.revision > 1 and bool(request.first_tokenizer.phrases)


def _reader(request: Request) -> Tokenizer:
    tokenizer = request.first_tokenizer
    return replace(tokenizer, phrases=()) if _joins_later(request) else tokenizer


def _write_rows(store: Store, tokens_id: str, rows: Any, tokenizer: Tokenizer) -> Tokens:
    return write_pieces(store, tokens_id, read_rows(rows, tokenizer))


def _sample_of_partitions(client: Client, partitions: list[Any]) -> str:
    """Those that are sampled are replaced by their results, so that none is computed twice."""
    places = spread(range(len(partitions)), _SAMPLED_PARTITIONS)
    for place, kept in zip(places, client.persist([partitions[p] for p in places]), strict=True):
        partitions[place] = kept
    samples = [dask.delayed(sample_of_rows)(partitions[place]) for place in places]
    return "\n".join(client.gather(client.compute(samples)))
