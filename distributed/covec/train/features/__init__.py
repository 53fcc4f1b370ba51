"""Vectors from sparse features, such as a word's spelling, by ridge regression on the factors."""
