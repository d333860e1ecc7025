"""Kernels on COO arrays."""
