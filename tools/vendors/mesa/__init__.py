"""Mesa's RADV and ANV on mock kernel drivers: they open and compile, and execute nothing."""
