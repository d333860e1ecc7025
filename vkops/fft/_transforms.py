"""Discrete Fourier transforms of complex, real and Hermitian arrays."""

__all__: list[str] = []
