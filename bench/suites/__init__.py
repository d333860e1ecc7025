"""One module for each family. Its `cases(full)` yields Cases: at full size, or small ones."""
