"""Image filters, morphology and measurements, with the signatures and results of scipy.ndimage."""

from vkops.ndimage._structures import *
