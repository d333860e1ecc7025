"""The frequencies of a transform's results, their order, and the lengths that are fast."""

__all__: list[str] = []
