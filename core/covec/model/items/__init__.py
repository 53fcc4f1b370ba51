"""Recommendations: a version's catalogue, the score of an item after a history, and `predict`."""
