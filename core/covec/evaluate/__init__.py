"""Scores on test sets, the comparison of versions, and what lies behind a version's answers."""

from covec.evaluate.scores import evaluate

__all__ = ["evaluate"]
