"""Matrix products: the primitive, the choice of kernel and tile, and the fused epilogue."""
