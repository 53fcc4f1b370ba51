"""The settings that decide a model: how text becomes tokens, counts and factors."""

import math
from dataclasses import dataclass

from covec.contract.errors import BadInputError
from covec.settings.declaring import Chosen, Location, Settings, flag, setting

MAX_DIM = 2048
MAX_WINDOW = 1000
OBJECTIVES = ("smoothed", "imputed", "glove")
VECTORS = ("word", "sum")


@dataclass(frozen=True, kw_only=True)
class Tokenizing(Settings):
    tokenizer: Location = setting(
        "words",
        "words: lower-cased runs of letters and digits. It becomes icu if the corpus needs that. "
        "icu: also cut Chinese, Japanese, Thai, Khmer, Lao and Burmese into words. "
        "whitespace: split at ASCII white space and change nothing. "
        "FILE.json: a Hugging Face tokenizer.json.",
        metavar="[words|icu|whitespace|FILE.json]",
    )
    keep_case: bool = setting(False, "Do not lower the case of words.")
    phrases: Location | None = setting(
        None, "Phrases to join, one a line: 'new york' becomes new_york.", metavar="FILE"
    )


@dataclass(frozen=True, kw_only=True)
class PhraseFinding(Settings):
    find_phrases: bool = setting(
        False, "Find phrases in the text, such as new_york, and join them."
    )


@dataclass(frozen=True, kw_only=True)
class WordList(Settings):
    vocab: Location | None = setting(
        None, "Keep only the words listed here, however rare.", metavar="FILE"
    )


@dataclass(frozen=True, kw_only=True)
class Counting(Settings):
    kind: str = setting(
        "text",
        "sequences: lines of items in order, such as clicks, for `covec predict`. "
        "documents: texts with ids, for `covec search`. Each changes other defaults to suit it.",
        choices=("text", "sequences", "documents"),
        is_added=True,
    )
    quality: str = setting(
        "standard",
        "high: keep the words before and after a word apart. Better vectors, in about twice the "
        "time.",
        choices=("standard", "high"),
        is_added=True,
    )
    window: int = setting(
        10, "Words of context on each side.", low=1, high=MAX_WINDOW, usually="10; for sequences 50"
    )
    min_count: int = setting(5, "Leave out rarer words.", low=1)
    max_vocab: int | None = setting(None, "Keep at most this many words.", low=1)
    weighting: str = setting(
        "harmonic", "A pair adds 1/distance, or 1.", choices=("harmonic", "flat")
    )
    backward: float = setting(
        1.0,
        "What an earlier context counts for, beside a later one. 1 ignores order.",
        high=1,
        metavar="SHARE",
        usually="1; for sequences 0.05",
        is_added=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.is_sided and (self.kind != "text" or self.backward != 1):
            other = "--backward" if self.kind == "text" else "sequences or an event log"
            raise BadInputError(
                f"--quality high has its own use for word order, and cannot go with {other}; "
                "use --quality standard"
            )

    @property
    def is_sided(self) -> bool:
        """Whether a word is two contexts: later in the counts, and earlier in their transpose."""
        return self.quality == "high"

    @property
    def earlier_share(self) -> float:
        return 0.0 if self.is_sided else self.backward

    @property
    def is_symmetric(self) -> bool:
        return self.earlier_share == 1

    def weight(self, offset: int) -> float:
        """What a context adds to a word's row from this many places after it, or before."""
        share = self.earlier_share if offset < 0 else 1.0
        return share / abs(offset) if self.weighting == "harmonic" else share


@dataclass(frozen=True, kw_only=True)
class Stopping(Settings):
    sweeps: int = setting(15, "The most sweeps to run.", low=1)
    tolerance: float | None = setting(
        None,
        "Stop when a sweep lowers the objective by less than this share; 0 runs them all.",
        high=1,
        usually="0.005, or 0.04 for a large text; less at high quality",
    )
    solver: str = setting(
        "fast",
        "exact: take no shortcut, and run all the sweeps unless --tolerance is given. Far slower.",
        choices=("fast", "exact"),
        is_added=True,
    )


@dataclass(frozen=True, kw_only=True)
class Fitting(Stopping):
    """A setting left at None is derived by `resolved`."""

    dim: int = setting(
        100, "Dimensions of a vector.", low=1, high=MAX_DIM, usually="100; for documents 256"
    )
    objective: str = setting(
        "smoothed", "How pairs that were never seen are treated.", choices=OBJECTIVES
    )
    x_max: float | None = setting(
        None, "glove, imputed: the count of full weight.", low=1e-6, high=1e12, usually="10"
    )
    x0: float | None = setting(
        None,
        "imputed: an unseen pair's count.",
        low=1e-12,
        high=1e12,
        usually="half the least that a pair adds",
    )
    gamma: float | None = setting(None, "smoothed: the weights' exponent.", high=1, usually="0.6")
    kappa: float | None = setting(
        None,
        "smoothed: the total of the imputed counts, as a share of the real total.",
        low=1e-6,
        high=1e6,
        usually="0.2; up to 0.6 at high quality; for sequences 2",
        is_added=True,
    )
    ridge: float | None = setting(
        None,
        "The penalty on the factors' length.",
        high=1e12,
        usually="for smoothed 25, or less on very little text; otherwise 1",
    )
    vectors: str | None = setting(
        None, "Report W, or W + C.", choices=VECTORS, usually="word for smoothed, otherwise sum"
    )
    subwords: float | None = setting(
        None,
        "How much spelling to blend in. It also gives vectors to unknown words. 0 is off.",
        high=100,
        metavar="[WEIGHT]",
        usually="1 for text that covec cuts into words, otherwise 0",
        alone=1.0,
        off="Plain vectors, with no spelling.",
    )
    seed: int = setting(0, "Seeds the starting vectors.")

    def __post_init__(self) -> None:
        super().__post_init__()
        takers = {
            "x_max": ("glove", "imputed"),
            "x0": ("imputed",),
            "gamma": ("smoothed",),
            "kappa": ("smoothed",),
        }
        for name, objectives in takers.items():
            if getattr(self, name) is not None and self.objective not in objectives:
                raise BadInputError(
                    f"{flag(name)} has no effect on the {self.objective} objective; "
                    f"leave it out, or add --objective {objectives[0]}"
                )

    def require_enough_words(self, words: int, counting: Counting | None) -> None:
        # A catalogue is as small as it is. The ridge zeroes the spare dimensions until it grows.
        is_catalogue = counting and counting.kind == "sequences" and self.ridge != 0 and words > 1
        if words <= self.dim and not is_catalogue:
            raise BadInputError(
                f"the vocabulary has {words:,} words, which must be more than --dim {self.dim}; "
                "give more text, or lower --dim or --min-count"
            )

    def resolved(
        self, smallest_count: float, total_count: float, counting: Counting | None = None
    ) -> "Fitting":
        """With a value for each setting of the objective. The schedule gives the tolerance."""
        # On fewer than about 150,000 tokens the full ridge would remove most dimensions.
        ridge = min(25.0, float(f"{0.03 * math.sqrt(total_count):.2g}"))
        derived: dict[str, dict[str, object]] = {
            "smoothed": {"gamma": 0.6, "ridge": ridge, "vectors": "word"},
            "imputed": {"x_max": 10.0, "ridge": 1.0, "vectors": "sum", "x0": smallest_count / 2},
            "glove": {"x_max": 10.0, "ridge": 1.0, "vectors": "sum"},
        }
        if counting and counting.is_sided:
            # More dimensions can fit more of the noise in small counts, unless it is smoothed away.
            kappa = min(max(self.dim, 100), 300) / 500
            derived["smoothed"] |= {"kappa": kappa, "ridge": min(20.0, ridge)}
            derived[self.objective]["vectors"] = "word"
        if counting and counting.kind == "sequences":
            # On a small log, more ridge would blur the next item with those after it.
            derived["smoothed"] |= {"kappa": 2.0, "ridge": min(3.0, ridge / 4)}
        unset = {k: v for k, v in derived[self.objective].items() if getattr(self, k) is None}
        return Chosen(unset).over(self)
