"""Devices, kernels and launches. Only native/ sees Kompute or Vulkan."""
