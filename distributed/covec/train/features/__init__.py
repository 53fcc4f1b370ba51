"""Vectors predicted from sparse features, such as a word's character n-grams.

`regression` fits any features to any `targets`. `spelling` is its use for words.
"""
