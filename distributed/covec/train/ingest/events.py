"""From the sources of an event log to kept events."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import dask
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from distributed import Client

from covec.contract.errors import BadInputError
from covec.events.cells import CellError
from covec.events.frames import frame_events, require_frame
from covec.events.ids import IdColumn, hashes
from covec.events.parsing import EventBatch, file_events
from covec.events.survey import LogStatistics
from covec.io import notices
from covec.io.files import open_file
from covec.io.listing import FoundFile, check_unchanged
from covec.io.parts import Part, open_part, plan_parts
from covec.settings.events import Events
from covec.settings.reading import Reading
from covec.store.arrays import write_array
from covec.store.events import PIECE_EVENTS, EventPiece, KeptEvents, write_columns
from covec.store.files import Store, unique_name
from covec.store.records import digest
from covec.store.tokens import KeptSource, manifest_key, manifest_of, read_words, write_packed_words
from covec.text.blocks import dictionary_of, from_packed, to_packed
from covec.train.cluster.releasing import releasing_memory
from covec.train.cluster.tasks import Runner
from covec.train.cluster.threads import concurrently, using_threads
from covec.train.ingest.given import STANDARD_INPUT
from covec.train.ingest.tokenising import reading_threads

_REVISION = 1  # raise it when the same file would give other events, so that none are reused
_PIECE_ITEM_BYTES = 16 << 20  # with PIECE_EVENTS, this bounds a reader's memory


def _require_text(items: pa.Array) -> None:
    """Parquet's reader takes a column's word for it, and packed words must be UTF-8."""
    try:
        items.validate(full=True)
    except pa.ArrowInvalid:
        spellings = items.cast(pa.binary()).to_pylist()
        bad = next(each for each in spellings if each.decode(errors="ignore").encode() != each)
        raise BadInputError(
            f"the log's item {bad[:60]!r} is not UTF-8; export the column again as text"
        ) from None


def _write_piece(store: Store, events_id: str, held: list[list[Any]]) -> EventPiece:
    prefix = f"tokens/{events_id}/{unique_name()}"
    items, weights, *keys = zip(*held, strict=True)
    ids, words = dictionary_of(pa.concat_arrays(items))
    _require_text(words)
    kept_weights = None
    if weights[0] is not None:
        kept_weights = write_array(store, f"{prefix}/weights", np.concatenate(weights))
    return EventPiece(
        ids=write_array(store, f"{prefix}/ids", ids),
        words=write_packed_words(store, f"{prefix}/words", to_packed(words)),
        frequencies=write_array(store, f"{prefix}/frequencies", np.bincount(ids)),
        lines=0,
        weights=kept_weights,
        hashes=write_array(store, f"{prefix}/hashes", hashes(words)),
        keys=write_columns(store, f"{prefix}/keys", list(map(np.concatenate, keys))),
    )


@releasing_memory(keeps_heap=True)
def _write(store: Store, events_id: str, batches: Iterable[EventBatch]) -> KeptEvents:
    survey = LogStatistics()

    def gathered() -> Iterator[list[list[Any]]]:
        nonlocal survey
        held: list[list[Any]] = []
        events = item_bytes = 0
        for groups, items, times, seen, weights in batches:
            if held and (events + len(items) > PIECE_EVENTS or item_bytes > _PIECE_ITEM_BYTES):
                yield held
                held, events, item_bytes = [], 0, 0
            survey += seen
            if len(items):
                held.append([items, weights, hashes(groups), *times[:3]])
                events, item_bytes = events + len(items), item_bytes + items.nbytes
        if held:
            yield held

    with notices.collecting() as noticed:
        writes = (partial(_write_piece, store, events_id, held) for held in gathered())
        pieces = tuple(concurrently(writes))
    return KeptEvents(pieces, survey, tuple(noticed))


def _save(store: Store, events_id: str, parts: Iterable[KeptEvents]) -> KeptEvents:
    saved = store.settle(manifest_key(events_id), KeptEvents.joined(parts))
    store.keep_only(f"tokens/{events_id}", (piece.ids for piece in saved.pieces))
    return saved


def _report(manifests: Iterable[KeptEvents]) -> None:
    total = KeptEvents.joined(manifests)
    notices.report(total.notices)
    total.survey.report()


def _read_events(
    store: Store,
    events_id: str,
    file: FoundFile,
    part: Part,
    reading: Reading,
    settings: Events,
    threads: int,
) -> KeptEvents:
    with using_threads(threads):
        written = _write(store, events_id, file_events(open_part(file, part, reading), settings))
    check_unchanged(file)
    return written


def _first_items(store: Store, kept: KeptEvents) -> pa.Array:
    """The distinct items of a source's first piece, which show how its ids are spelled."""
    if not kept.pieces:
        return pa.array([], pa.string())
    return from_packed(read_words(store, kept.pieces[0].words)).cast(pa.string())


def _outdated_ids(store: Store, kept: KeptEvents) -> dict[str, str]:
    """Items that an earlier release kept as 12.000000000, by the id that they would get now."""
    items = _first_items(store, kept)
    try:
        read = IdColumn().read(items)
    except CellError:  # floats that have lost digits
        return {}
    differs = pc.not_equal(items, read)
    return dict(
        zip(read.filter(differs).to_pylist(), items.filter(differs).to_pylist(), strict=True)
    )


def require_ids_alike(store: Store, sources: list[KeptSource]) -> None:
    """Refuses to make two items of one that is kept as 12.000000000 and is now read as 12."""
    outdated: dict[str, str] = {}
    for source in sources:
        outdated |= _outdated_ids(store, manifest_of(store, source, KeptEvents))
    for source in sources if outdated else ():
        items = _first_items(store, manifest_of(store, source, KeptEvents)).to_pylist()
        if item := next(filter(outdated.__contains__, items), None):
            raise BadInputError(
                f"the store has the item {item!r} of {source.address} as {outdated[item]!r}, "
                "which would make it two items; give the whole log to `covec train`"
            )


def keep_files(
    runner: Runner, files: list[FoundFile], reading: Reading, settings: Events
) -> list[KeptSource]:
    """Read the files that the store does not keep yet. Returns all, in the order given."""
    store = runner.store
    method = [reading, settings.columns, *filter(None, [settings.weights])]
    named, kept = dict[str, FoundFile](), dict[str, KeptEvents]()
    for file in files:
        name = digest([_REVISION, file, *method])
        manifest = store.find(manifest_key(name), KeptEvents)
        if manifest and _outdated_ids(store, manifest):
            name = digest([name, "whole ids"])
            manifest = store.find(manifest_key(name), KeptEvents)
        named[name] = file
        if manifest:
            kept[name] = replace(manifest, pieces=())
    threads = reading_threads(runner.budget, files)
    calls = [
        (name, file, part, reading, settings, threads(file, part))
        for name, file in named.items()
        if name not in kept
        for part in plan_parts(file, reading)
    ]
    if calls:
        with runner.progress.stage("tokenise"):
            written = runner.each_once(_read_events, calls)
            for name, parts in Counter(name for name, *_ in calls).items():
                kept[name] = replace(
                    _save(store, name, itertools.islice(written, parts)), pieces=()
                )
    _report(kept.values())
    return [
        KeptSource(id=name, **asdict(file), tokens=kept[name].survey.events)
        for name, file in named.items()
    ]


def _write_frame(
    store: Store, events_id: str, frame: Any, settings: Events, label: str, nulls: tuple[str, ...]
) -> KeptEvents:
    return _write(store, events_id, frame_events(frame, settings, label, nulls))


def keep_stream(
    store: Store, client: Client, stream: Any, reading: Reading, settings: Events
) -> KeptSource:
    """Standard input or a frame, read before its job is recorded so that the job can do without."""
    name = unique_name()
    if stream is STANDARD_INPUT:
        with open_file("-", reading) as file:
            parts = [_write(store, name, file_events([file], settings))]
    elif dask.is_dask_collection(stream):
        require_frame(stream)
        write, whole = dask.delayed(_write_frame), dask.delayed(settings, traverse=False)
        tasks = [
            write(
                store, name, frame, whole, f"partition {number} of the frame", reading.null_values
            )
            for number, frame in enumerate(stream.to_delayed())
        ]
        parts = client.gather(client.compute(tasks))
    else:
        parts = [_write_frame(store, name, stream, settings, "the frame", reading.null_values)]
    saved = _save(store, name, parts)
    _report([saved])
    # It is known by its content, so the same events given again replace themselves.
    arrays = ((each.ids, each.words, each.keys, each.weights) for each in saved.pieces)
    stamp = digest([[array.hash for array in own if array] for own in arrays])
    address = f"{'stdin' if stream is STANDARD_INPUT else 'python'}:{stamp}"
    return KeptSource(id=name, address=address, size=0, stamp=stamp, tokens=saved.survey.events)
