"""Recursive filters, whose blocks and states meet in shared memory, and the polyphase filter."""

from collections.abc import Iterator

import numpy as np

from vkops import signal
from vkops._cli.checks import Check, sample


def checks() -> Iterator[Check]:
    x, h = sample((3, 2100)), sample(11, seed=1)
    # A resonator, whose impulse response is known.
    radius, angle, times = 0.995, 0.3, np.arange(x.shape[1])
    b, a = (
        np.full(1, 0.01, np.float32),
        np.array([1, -2 * radius * np.cos(angle), radius**2], np.float32),
    )
    pole = np.roots(a.astype(float))[0]
    response = b * (pole ** (times + 1)).imag / pole.imag
    want = [np.convolve(row, response)[: times.size] for row in x]
    yield Check("lfilter of 3x2100", signal.lfilter(b, a, x), want, 1e-5)
    spread = np.kron(x[0], [1, 0, 0])[:-2]
    yield Check("upfirdn by 3/2", signal.upfirdn(h, x[0], 3, 2), np.convolve(spread, h)[::2], 1e-5)
