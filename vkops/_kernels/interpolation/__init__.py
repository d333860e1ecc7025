"""B-spline interpolation, as in scipy.ndimage: the prefilter, and sampling at any positions."""
