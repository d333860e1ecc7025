"""What makes this package a backend of `scipy.fft`."""

__all__: list[str] = []
