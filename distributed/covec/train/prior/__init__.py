"""Adapting a version to a domain, with its vectors as a prior.

The new text is counted and fitted alone. `blending` maps that fit into the version's space and
moves each word toward it, `stage` makes a version of the result, and `requests` decides when an
update works in this way.
"""
