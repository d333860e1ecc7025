"""Primitives, the interpreters that apply them, plans and expressions. It has no kernel."""
