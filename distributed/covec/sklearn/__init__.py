"""covec as a step of a scikit-learn Pipeline."""

from covec.sklearn.vectorizer import Vectorizer

__all__ = ["Vectorizer"]
