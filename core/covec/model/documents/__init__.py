"""Search over a version's documents, by their vectors and by their exact words."""

from covec.model.documents.searcher import DocumentSearcher

__all__ = ["DocumentSearcher"]
