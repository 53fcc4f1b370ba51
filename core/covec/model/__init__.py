"""What a version is and answers: vocabulary, tokeniser, factors, gauge, search and queries."""

from covec.contract.answers import (
    DocumentHit,
    DocumentHits,
    Embedding,
    Hit,
    Hits,
    Inference,
    Like,
    Lookup,
    Prediction,
)
from covec.contract.errors import BadInputError, CovecError, UnknownWordError
from covec.model.model import Model

__all__ = [
    "BadInputError",
    "CovecError",
    "DocumentHit",
    "DocumentHits",
    "Embedding",
    "Hit",
    "Hits",
    "Inference",
    "Like",
    "Lookup",
    "Model",
    "Prediction",
    "UnknownWordError",
]
