"""A corpus's sample as token ids, read by the readers that training uses."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from covec.contract.errors import BadInputError
from covec.events.cells import values_of
from covec.events.ids import hashes
from covec.events.ordering import EventColumns, sequence_starts, sorting_order
from covec.events.parsing import file_events
from covec.events.survey import LogStatistics, TimeInterpretation
from covec.io import notices
from covec.settings.events import Events
from covec.text.blocks import Ids, dictionary_of, empty_block, merge, renumber
from covec.text.joining import join_phrases
from covec.text.tokenizer import LINE_END, Tokenizer
from covec.train.forecast.excerpts import Excerpt, Sampler
from covec.train.ingest.parts import blocks_of, read_rows
from covec.train.request import Request

SAMPLE_BYTES = 12 << 20
_BYTES_A_TOKEN = 16  # a table that takes more has mostly other columns, and is sampled again
_MOST_ENLARGEMENT = 6


@dataclass(frozen=True, eq=False)
class Sample:
    ids: Ids  # with a line end after each excerpt
    corpus_tokens: int
    known_tokens: int  # of those, without any that only a file's start suggests
    seconds: float  # of one core, to read it
    # Each row's group, for a log whose sequences may go on anywhere beyond the sample.
    groups: NDArray[np.int64] | None = None

    @property
    def tokens(self) -> int:
        return int(np.count_nonzero(self.ids != LINE_END))


def _totals(excerpt: Excerpt, tokens: int) -> NDArray[np.float64]:
    """What it adds to the corpus's tokens, and to those that are known."""
    return tokens * np.array([excerpt.times, excerpt.times if excerpt.is_typical else 1])


def _of_text(excerpts: Iterable[Excerpt], tokenizer: Tokenizer) -> Sample:
    list(read_rows(["Loads the kernels, which is no cost of each token."], tokenizer))
    blocks, ends, total, started = [empty_block()], [0], np.zeros(2), time.thread_time()
    for excerpt in excerpts:
        own = list(join_phrases(blocks_of(excerpt.file, tokenizer), tokenizer))
        total += _totals(excerpt, sum(int((block.ids != LINE_END).sum()) for block in own))
        blocks += own
        ends.append(ends[-1] + sum(len(block.ids) for block in own))
    whole = merge(blocks)
    seconds = time.thread_time() - started
    ids = renumber(whole.ids, dictionary_of(whole.words)[0])  # one id, with a capital or not
    return Sample(np.insert(ids, ends[1:], LINE_END), round(total[0]), round(total[1]), seconds)


def _of_log(excerpts: Iterable[Excerpt], settings: Events) -> Sample:
    pa.array([])  # Arrow now imports pandas, which is no cost of each event
    batches, total, started = [], np.zeros(2), time.thread_time()
    for excerpt in excerpts:
        for batch in file_events([excerpt.file], settings):
            batches.append(batch)
            total += _totals(excerpt, len(batch.items))
    if not total.any():
        return Sample(np.zeros(0, np.int32), 0, 0, 0.0)
    items = pa.concat_arrays([batch.items for batch in batches]).dictionary_encode()
    keys = ((hashes(b.groups), b.times.whole, b.times.nanos, b.times.shifts) for b in batches)
    groups, whole, nanos, shifts = map(np.concatenate, zip(*keys, strict=True))
    seconds = time.thread_time() - started
    clock = TimeInterpretation.of(
        sum((batch.survey for batch in batches), LogStatistics()), settings
    )
    events = EventColumns(values_of(items.indices), groups, clock.settled(whole, shifts, 0), nanos)
    events = events.take(sorting_order(events.keys(hashes(items.dictionary))))
    ids = np.insert(events.items, sequence_starts(events, clock.gap), LINE_END)
    return Sample(
        ids.astype(np.int32),
        round(total[0]),
        round(total[1]),
        seconds,
        None if clock.gap else groups,
    )


def _read(request: Request, budget: int) -> Sample:
    def read(excerpts: Iterator[Excerpt]) -> Sample:
        if request.events:
            return _of_log(excerpts, request.events)
        return _of_text(excerpts, request.first_tokenizer)

    with notices.collecting():  # the job will give them, with their true places
        try:
            return read(Sampler(request.reading, enters_csv=True).excerpts(request.files, budget))
        except BadInputError:  # perhaps an excerpt began within a quoted field
            return read(Sampler(request.reading, enters_csv=False).excerpts(request.files, budget))


def take_sample(request: Request) -> Sample:
    sample = _read(request, SAMPLE_BYTES)
    wanted = SAMPLE_BYTES // _BYTES_A_TOKEN
    if sample.tokens < min(wanted, sample.corpus_tokens) or not sample.tokens:
        enlargement = min(2 * wanted / max(sample.tokens, 1), _MOST_ENLARGEMENT)
        sample = _read(request, int(SAMPLE_BYTES * enlargement))
    if not sample.tokens:
        raise BadInputError(
            "the sample of the corpus holds no tokens; check its path, format and columns"
        )
    return sample
