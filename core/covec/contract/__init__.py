"""The answers and errors that a local model and a remote client share. Needs only NumPy."""
