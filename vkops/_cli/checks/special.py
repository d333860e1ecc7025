"""Special functions, which come from a second library and lean on exact sums and products."""

import math
from collections.abc import Iterator

import numpy as np

import vkops as vk
from vkops._cli.checks import Check, sample

TOLERANCE = 8 * float(np.finfo("float32").eps)


def checks() -> Iterator[Check]:
    x = 10 * sample(500)
    yield Check("gamma", vk.special.gamma(x), [math.gamma(each) for each in x.tolist()], TOLERANCE)
    # For a whole shape, the upper tail is a sum of Poisson's probabilities.
    shape, x = np.float32(100), 100 + x
    terms = [k * np.log(x, dtype=float) - x - math.lgamma(k + 1) for k in range(100)]
    yield Check("gammaincc", vk.special.gammaincc(shape, x), np.exp(terms).sum(0), TOLERANCE)
