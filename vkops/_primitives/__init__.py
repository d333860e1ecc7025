"""apply(), and for each family of kernels its results and its lowering to launches."""
