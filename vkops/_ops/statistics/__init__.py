"""Functions that combine the elements along axes: reductions, and their running forms."""
