"""Pooling and interpolation over the last one to three axes, and their gradients."""
