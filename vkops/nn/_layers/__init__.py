"""The layers: each keeps its settings and weights, and calls a function of `functional`."""
