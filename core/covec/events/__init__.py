"""Event logs: rows of group, item and time, and their order. Uses neither Dask nor Zarr.

parsing turns a file's or a frame's columns into events, through exploding (lists), ids, times,
dates and weights. survey decides what only the whole log shows, such as the order of day and month.
ordering sorts events, and sequences does all of that in one process.
"""
