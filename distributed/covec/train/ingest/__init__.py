"""The first stage: from what a user gives to kept tokens or events in the store."""
