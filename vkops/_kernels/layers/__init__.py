"""Softmax, norms and attention."""
