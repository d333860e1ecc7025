"""Convolutions: the primitives, their geometry, and the tiled and the direct kernels."""
