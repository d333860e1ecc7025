"""Unions, intersections and differences of sets."""

__all__: list[str] = []
