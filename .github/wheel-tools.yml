# The conda environment that release wheels are built in.
name: wheel-tools
channels: [conda-forge]
dependencies:
  - fmt
  # Debian 12's glslang lacks KHR cooperative matrix, the way to AMD's and Intel's tensor cores.
  - glslang >=16
  - libvulkan-headers
