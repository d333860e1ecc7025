"""Universal functions: the methods and options that every elementwise op has."""

__all__: list[str] = []
