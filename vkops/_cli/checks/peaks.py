"""Searches from the peaks of a signal."""

from collections.abc import Iterator

import numpy as np

from vkops import signal
from vkops._cli.checks import Check


def checks() -> Iterator[Check]:
    # Teeth on a rising line: nothing to a peak's left is higher, and the next tooth is.
    places = np.arange(3001)
    x, peaks = (places + places % 2 * 2).astype("float32"), places[1::2].astype("int32")
    _, left, right = signal.peak_prominences(x, peaks)
    yield Check("left bases", left, 0 * peaks)
    yield Check("right bases", right, peaks + 1)
