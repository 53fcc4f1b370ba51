"""The stages from documents to a version that searches them."""
