"""Writes kept tokens again with phrases joined, as tokenising the text with them would."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from covec.store.arrays import read_array
from covec.store.files import Store
from covec.store.records import digest
from covec.store.tokens import (
    KeptSource,
    Member,
    Piece,
    Tokens,
    capitalised_words,
    manifest_key,
    read_words,
)
from covec.text.blocks import TokenBlock, from_packed
from covec.text.joining import join_phrases
from covec.text.tokenizer import LINE_END, Tokenizer
from covec.train.cluster.tasks import Runner
from covec.train.ingest.pieces import gather, piece_of
from covec.train.ingest.tokenising import kept_outlines, outline, save_tokens, write_pieces

_BLOCK_TOKENS = 1 << 20  # joining takes about 60 bytes for each


def _blocks(store: Store, piece: Piece, part: str = "all") -> Iterator[TokenBlock]:
    """All of a piece, its "head" up to the first line end, or the "rest"."""
    ids = read_array(store, piece.ids)
    if part != "all":
        cut = int(np.argmax(ids == LINE_END)) + 1
        ids = ids[:cut] if part == "head" else ids[cut:]
    words = from_packed(read_words(store, piece.words))
    capitalised = capitalised_words(store, piece)
    for start in range(0, len(ids), _BLOCK_TOKENS):
        ready = 0 if start or part == "head" else piece.ready
        yield TokenBlock(ids[start : start + _BLOCK_TOKENS], words, capitalised, ready=ready)


def _whole_lines(pieces: tuple[Piece, ...]) -> Iterator[list[tuple[Piece, str]]]:
    """The pieces in groups that are cut at line ends, which no phrase crosses."""
    group: list[tuple[Piece, str]] = []
    for piece in pieces:
        if group and piece.lines:
            yield [*group, (piece, "head")]
            group = [(piece, "rest")]
        else:
            group.append((piece, "all"))
    yield group


def _rejoin(
    store: Store,
    tokens_id: str,
    group: list[tuple[Piece, str]],
    members: tuple[Member, ...],
    tokenizer: Tokenizer,
) -> Tokens:
    blocks = itertools.chain.from_iterable(_blocks(store, *each) for each in group)
    if not members:
        return write_pieces(store, tokens_id, gather(blocks, tokenizer))
    # Small files go on sharing one piece, where each has as many lines as before.
    shared = piece_of(list(join_phrases(blocks, tokenizer)), tokenizer)
    lines = np.cumsum([0, *(each.span[1] - each.span[0] - each.tokens for each in members)])
    edges = np.append(0, np.flatnonzero(shared.ids == LINE_END) + 1)[lines]
    spans, tokens = itertools.pairwise(edges.tolist()), np.diff(edges - lines).tolist()
    members = tuple(map(Member, spans, tokens))
    return replace(write_pieces(store, tokens_id, [shared]), members=members)


def rejoin(runner: Runner, sources: list[KeptSource], tokenizer: Tokenizer) -> list[KeptSource]:
    """The sources with the tokeniser's phrases joined. They must have none joined yet."""
    store, method = runner.store, digest(tokenizer)
    names = {source.id: digest([source.id, method]) for source in sources}
    before = {name: store.read(manifest_key(old), Tokens) for old, name in names.items()}
    after = kept_outlines(store, before)
    calls = [
        (name, group, old.members, tokenizer)
        for name, old in before.items()
        if name not in after
        for group in _whole_lines(old.pieces)
    ]
    with runner.progress.stage("join"):
        written = runner.each_once(_rejoin, calls)
        for name, parts in Counter(name for name, *_ in calls).items():
            after[name] = outline(save_tokens(store, name, itertools.islice(written, parts)))
    moved = {
        (name, old.span): new
        for name in before
        for old, new in zip(before[name].members, after[name].members, strict=True)
    }

    def rejoined(source: KeptSource) -> KeptSource:
        name = names[source.id]
        if source.span is None:
            return replace(source, id=name, tokens=after[name].tokens)
        member = moved[name, source.span]
        return replace(source, id=name, span=member.span, tokens=member.tokens)

    return list(map(rejoined, sources))
