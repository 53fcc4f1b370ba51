"""Other trainers on a store's counts, for comparison. Each runs in memory, on one machine."""

from covec.train.baselines.publishing import baseline

__all__ = ["baseline"]
