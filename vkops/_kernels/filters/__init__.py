"""The kernels of vkops.ndimage: windows that keep an array's shape, with a boundary mode."""
