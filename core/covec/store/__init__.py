"""A store's layout: checksummed documents, Zarr arrays, versions, counts and the lease."""
