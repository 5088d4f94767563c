"""Triplets for people to read: the report page, and the view of one Doc."""
