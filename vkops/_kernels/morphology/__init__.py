"""Grey dilation and erosion of NHWC arrays."""
