"""Kernels for signals."""
