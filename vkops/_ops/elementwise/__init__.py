"""Elementwise functions, in the groups of shaders/math/."""
