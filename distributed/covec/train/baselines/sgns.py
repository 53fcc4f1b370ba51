"""Skip-gram with negative sampling, by gensim, on the tokens that were counted."""

import os
from collections.abc import Iterator

import numpy as np
from tqdm import tqdm

from covec.contract.errors import BadInputError
from covec.settings.baselines import SkipGram
from covec.store.tokens import LINE_END, translated_pieces
from covec.text.packed import pack_words
from covec.train.baselines.method import BaselineFit, CountedCorpus, require_memory
from covec.train.counting.word_table import WordTable

LONGEST_SENTENCE = 10_000  # gensim silently ignores the words after these


class Sentences:
    """The lines of the counted tokens, as an iterable that gensim can read in every epoch."""

    def __init__(self, corpus: CountedCorpus) -> None:
        # Read in full now: gensim would hang on an error raised in its reading thread.
        require_memory(8 * int(corpus.frequencies.sum()))
        ids = WordTable()
        ids.add(pack_words(corpus.words.tolist()))
        pieces = translated_pieces(corpus.store, corpus.counts.lines, ids)
        self._tokens = np.concatenate(list(pieces))
        self._words = corpus.words.astype(object)
        self.progress = tqdm(disable=True)

    def __iter__(self) -> Iterator[list[str]]:
        start = 0
        for end in np.flatnonzero(self._tokens == LINE_END).tolist():
            for first in range(start, end, LONGEST_SENTENCE):
                ids = self._tokens[first : min(first + LONGEST_SENTENCE, end)]
                self.progress.update(len(ids))
                yield self._words[ids].tolist()
            start = end + 1


def fit(settings: SkipGram, corpus: CountedCorpus) -> BaselineFit:
    try:
        from gensim.models import Word2Vec
    except ImportError:
        raise BadInputError("the sgns baseline needs gensim; install covec[gensim]") from None
    if (method := corpus.counts.method) is None:
        raise BadInputError(
            "the sgns baseline reads tokens, and these counts were imported; count a corpus"
        )
    sentences, words = Sentences(corpus), corpus.words.tolist()
    model = Word2Vec(
        sg=1,
        vector_size=settings.dim,
        window=method.window,
        min_count=0,
        sorted_vocab=False,  # so that its rows are in our order
        negative=settings.negative,
        sample=settings.sample,
        workers=settings.workers or os.cpu_count(),
        seed=settings.seed,
    )
    model.build_vocab_from_freq(dict(zip(words, corpus.frequencies.tolist(), strict=True)))
    tokens = int(corpus.frequencies.sum())
    total = tokens * settings.epochs
    with tqdm(desc="sgns", total=total, unit_scale=True, leave=False, disable=None) as progress:
        sentences.progress = progress
        model.train(sentences, total_words=tokens, epochs=settings.epochs)
    return BaselineFit(model.wv.vectors, model.syn1neg)
