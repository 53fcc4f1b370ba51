"""Jobs: their records in the store, their driver, and the cluster under it."""
