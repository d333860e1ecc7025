"""Gathers, scatters, masks and counts."""
