"""Benchmarks of vkops beside NumPy, PyTorch and CuPy. Run them with `python -m bench`."""
