"""Arrays packed in texels of 2 by 2 elements."""
