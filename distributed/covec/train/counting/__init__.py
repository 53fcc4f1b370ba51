"""The stages from text to counts."""
