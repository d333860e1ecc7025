"""The exponential of a matrix."""

__all__: list[str] = []
