"""What the kernels that slide a window share."""
