"""From sources of text to kept tokens."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from functools import partial

from covec.io import notices
from covec.io.listing import FoundFile, check_unchanged
from covec.io.parts import Part, plan_parts
from covec.settings.reading import Reading
from covec.store.arrays import write_array
from covec.store.files import Store, unique_name
from covec.store.records import digest
from covec.store.tokens import KeptSource, Member, Piece, Tokens, manifest_key, write_packed_words
from covec.text.blocks import empty_block, to_packed
from covec.text.tokenizer import Tokenizer
from covec.train.cluster.memory import Budget
from covec.train.cluster.releasing import releasing_memory
from covec.train.cluster.tasks import Runner, batched
from covec.train.cluster.threads import concurrently, using_threads
from covec.train.ingest.parts import read_part
from covec.train.ingest.pieces import TokenPiece, block_of, piece_of, report_skipped

_REVISION = 1  # raise it when the same file would give other tokens, so that none are reused
# Smaller files share a piece, as three arrays for each would cost far more than its text.
_SMALL_FILE_BYTES = 200_000
_SHARED_PIECE_BYTES = 4_000_000
_FILE_OVERHEAD_BYTES = 4_000  # caps the files in a piece


def _write_piece(store: Store, tokens_id: str, piece: TokenPiece) -> Tokens:
    prefix = f"tokens/{tokens_id}/{unique_name()}"
    tokens = int(piece.frequencies.sum())
    capitals = None
    if piece.capitalised is not None:
        capitals = write_array(store, f"{prefix}/capitals", piece.frequencies * piece.capitalised)
    stored = Piece(
        ids=write_array(store, f"{prefix}/ids", piece.ids),
        words=write_packed_words(store, f"{prefix}/words", to_packed(piece.words)),
        frequencies=write_array(store, f"{prefix}/frequencies", piece.frequencies),
        capitals=capitals,
        lines=len(piece.ids) - tokens,
        ready=piece.ready,
    )
    return Tokens((stored,), tokens, piece.too_long, piece.nulls)


@releasing_memory(keeps_heap=True)
def write_pieces(store: Store, tokens_id: str, pieces: Iterable[TokenPiece]) -> Tokens:
    return Tokens.joined(concurrently(partial(_write_piece, store, tokens_id, p) for p in pieces))


def save_tokens(store: Store, tokens_id: str, parts: Iterable[Tokens]) -> Tokens:
    """Mark the tokens as complete. Returns their manifest."""
    saved = store.settle(manifest_key(tokens_id), Tokens.joined(parts))
    store.keep_only(f"tokens/{tokens_id}", (piece.ids for piece in saved.pieces))
    return saved


def outline(manifest: Tokens) -> Tokens:
    """The manifest without its pieces, which are most of what a driver would hold."""
    return replace(manifest, pieces=())


def kept_outlines(store: Store, names: Iterable[str]) -> dict[str, Tokens]:
    """The outlines of those that are complete. One listing saves a request for each other."""
    begun = set(store.names("tokens"))
    manifests = ((name, store.find(manifest_key(name), Tokens)) for name in names if name in begun)
    return {name: outline(manifest) for name, manifest in manifests if manifest}


def _tokenise_small_files(
    store: Store, tokens_id: str, sources: list[FoundFile], reading: Reading, tokenizer: Tokenizer
) -> Tokens:
    blocks, members, end = [empty_block()], [], 0
    for source in sources:
        start, tokens = end, 0
        for piece in read_part(source, None, reading, tokenizer):
            blocks.append(block_of(piece))
            end += len(piece.ids)
            tokens += int(piece.frequencies.sum())
        check_unchanged(source)
        members.append(Member((start, end), tokens))
    shared = piece_of(blocks, tokenizer)
    return replace(write_pieces(store, tokens_id, [shared]), members=tuple(members))


def _tokenise(
    store: Store,
    tokens_id: str,
    sources: list[FoundFile],
    part: Part,
    reading: Reading,
    tokenizer: Tokenizer,
    threads: int,
) -> Tokens:
    with notices.collecting() as noticed, using_threads(threads):
        if len(sources) > 1:
            written = _tokenise_small_files(store, tokens_id, sources, reading, tokenizer)
        else:
            pieces = read_part(sources[0], part, reading, tokenizer)
            written = write_pieces(store, tokens_id, pieces)
            check_unchanged(sources[0])
    return replace(written, notices=tuple(noticed))


def _bundles(sources: list[FoundFile]) -> list[list[FoundFile]]:
    def is_small(source: FoundFile) -> bool:
        return source.is_plain and source.size < _SMALL_FILE_BYTES

    small = filter(is_small, sources)
    shared = batched(small, lambda source: source.size + _FILE_OVERHEAD_BYTES, _SHARED_PIECE_BYTES)
    return [[source] for source in sources if not is_small(source)] + shared


def reading_threads(budget: Budget, files: list[FoundFile]) -> Callable[[FoundFile, Part], int]:
    """A file that one task reads whole, as a compressed one, gets its share of the cores."""
    size = sum(file.size for file in files) or 1
    return lambda file, part: 1 if part else budget.reading_threads(file.size / size)


def tokenise(
    runner: Runner, sources: list[FoundFile], reading: Reading, tokenizer: Tokenizer
) -> list[KeptSource]:
    """Tokenise the files that the store does not keep yet. Returns all as `Counts.sources`."""
    store, method = runner.store, [_REVISION, reading, tokenizer]
    bundles = {digest([each, method]): each for each in _bundles(sources)}
    manifests = kept_outlines(store, bundles)
    threads = reading_threads(runner.budget, sources)
    calls = [
        (name, bundle, part, reading, tokenizer, threads(bundle[0], part))
        for name, bundle in bundles.items()
        if name not in manifests
        for part in plan_parts(bundle[0], reading)
    ]
    if calls:
        with runner.progress.stage("tokenise"):
            # Each file is saved as it ends, so a later file's error does not undo it.
            written = runner.each_once(_tokenise, calls)
            for name, parts in Counter(name for name, *_ in calls).items():
                manifests[name] = outline(
                    save_tokens(store, name, itertools.islice(written, parts))
                )
    total = Tokens.joined(manifests.values())
    notices.report(total.notices)
    report_skipped(total.too_long, total.nulls)
    kept = []
    for name, bundle in bundles.items():
        shares = [asdict(member) for member in manifests[name].members]
        for source, share in zip(
            bundle, shares or [{"tokens": manifests[name].tokens}], strict=True
        ):
            kept.append(KeptSource(id=name, **asdict(source), **share))
    return kept
