"""Products, powers and diagonals, with the signatures of numpy.linalg."""

__all__: list[str] = []
