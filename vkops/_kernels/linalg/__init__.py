"""Factorizations of batches of matrices, and solves by their factors."""
