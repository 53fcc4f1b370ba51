"""What a version was fitted to, where the store still has it: the counts and the objective."""

from covec.model.objective import Glove, Objective, objective_of
from covec.store.counts import Counts, find_counts
from covec.store.versions import Version


def counts_of(version: Version) -> Counts | None:
    counts_id = version.description.counts
    return None if counts_id is None else find_counts(version.store, counts_id)


def why_no_counts(version: Version) -> str:
    if version.description.counts is None:
        return f"version {version.number} was not fitted to counts in this store"
    return f"the store no longer keeps the counts of version {version.number}"


def objective(version: Version) -> Objective | None:
    """None for versions that were not fitted by weighted least squares on log counts."""
    settings = version.description.settings
    if settings.get("baseline") == "adagrad":
        return Glove(settings["x_max"])
    return objective_of(settings) if "objective" in settings else None


def has_factors(version: Version) -> bool:
    return "W" in version.arrays and "C" in version.arrays
