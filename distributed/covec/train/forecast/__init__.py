"""What a job will need, from a sample of its corpus and before any work."""
