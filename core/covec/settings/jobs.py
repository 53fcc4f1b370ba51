"""The settings of a job beyond its model's, and all that each command takes."""

from dataclasses import dataclass, field
from typing import Any

from covec.contract.errors import BadInputError
from covec.settings.declaring import Locations, Settings, setting
from covec.settings.documents import Analysis, DocumentLayout, Judging, Removing
from covec.settings.events import Events, Recommending
from covec.settings.reading import Layout, Reading
from covec.settings.training import Counting, Fitting, PhraseFinding, Stopping, Tokenizing, WordList


@dataclass(frozen=True, kw_only=True)
class Promoting(Layout):
    check: Locations = setting(
        (),
        "A test set on which the new version must not be worse than the current one.",
        metavar="FILE",
    )
    max_drift: float | None = setting(
        None, "The most that 1 - the mean cosine between old and new vectors may be.", high=2
    )
    promote: bool = setting(True, "Publish without making the version current.")


@dataclass(frozen=True, kw_only=True)
class Dropping(Settings):
    drop: Locations = setting((), "Remove the sources that match.", metavar="GLOB")


@dataclass(frozen=True, kw_only=True)
class Adapting(Settings):
    prior_weight: float | None = setting(
        None,
        "Adapt the current vectors to the new text, holding them this firmly.",
        metavar="WEIGHT",
        usually="1 for a version whose text the store lacks; others are trained on all the text",
    )


@dataclass(frozen=True, kw_only=True)
class Placing(Settings):
    """Where a job runs: on a Dask client, at a scheduler's address, or on a local cluster."""

    client: Any = None
    scheduler: str | None = setting(
        None, "Run on this Dask scheduler's cluster.", metavar="ADDRESS"
    )
    workers: int | None = setting(
        None,
        "Run on this many local worker processes.",
        low=1,
        high=1024,
        usually="a thread for each core",
    )
    memory_limit: str | int | None = setting(
        None, "For each local worker, such as 2GB.", metavar="SIZE"
    )
    detach: bool = setting(False, "Print the job's id and leave it to the cluster.")

    def __post_init__(self) -> None:
        super().__post_init__()
        sized = self.workers is not None or self.memory_limit is not None
        if (self.client is not None) + (self.scheduler is not None) + sized > 1:
            raise BadInputError(
                "--workers and --memory-limit size a local cluster; "
                "give them, or --scheduler (or a client), but not both"
            )
        if self.detach and self.is_local:
            raise BadInputError(
                "--detach needs --scheduler, as a local cluster ends with the command"
            )

    @property
    def is_local(self) -> bool:
        return self.client is None and self.scheduler is None


@dataclass(frozen=True, kw_only=True)
class Submitting(Placing):
    job_id: str | None = setting(
        None, "A retry with this key joins or resumes the job.", metavar="KEY"
    )
    disk_check: bool = setting(True, "Start even if the store's disk seems far too small.")


# Each command's flags and keywords. A dataclass lists its last base's fields first.


@dataclass(frozen=True, kw_only=True)
class CountSettings(Submitting, Reading, Events, PhraseFinding, Tokenizing, WordList, Counting):
    pass


@dataclass(frozen=True, kw_only=True)
class TrainSettings(
    Judging, Analysis, DocumentLayout, Recommending, CountSettings, Promoting, Fitting
):
    pass


@dataclass(frozen=True, kw_only=True)
class UpdateSettings(
    Judging,
    Removing,
    DocumentLayout,
    Recommending,
    Submitting,
    Adapting,
    Promoting,
    Stopping,
    Reading,
    Events,
    Dropping,
):
    pass


@dataclass(frozen=True, kw_only=True)
class PhraseSettings(Placing, Reading, Tokenizing):
    min_count: int = setting(Counting.min_count, "Leave out rarer phrases.", low=1)
    # These lose their flags: the command waits for its answer, and joins nothing.
    detach: bool = field(default=False, init=False)
    phrases: None = field(default=None, init=False)
