"""Lengths that change: one trace serves a bucket of them, on arrays padded to its upper bound."""
