"""Compiled loops over plain arrays. They know nothing of Dask or Zarr, and release the GIL."""
