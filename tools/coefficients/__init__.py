"""Derives the constants and polynomials of shaders/math/."""
