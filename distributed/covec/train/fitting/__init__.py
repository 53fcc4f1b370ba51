"""The stages from counts to a published version."""
