"""Where the elements of a resized axis lie among the old ones, in exact fractions."""

import math
from fractions import Fraction
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Transformation = Literal[
    "align_corners",
    "asymmetric",
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "tf_crop_and_resize",
    "tf_half_pixel_for_nn",
]
Rounding = Literal["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]

HALF = Fraction(1, 2)
_CENTRED_AT = {
    "asymmetric": 0.0,
    "half_pixel": 0.5,
    "pytorch_half_pixel": 0.5,
    "tf_half_pixel_for_nn": 0.5,
}


def as_meant(number: float | Fraction) -> Fraction:
    """The simple fraction that a float32 stands for: 3/5 for 0.6, which it cannot hold."""
    exact = Fraction(number)
    near = (exact.limit_denominator(10**digits) for digits in range(7))
    return next((each for each in near if np.float32(each) == np.float32(number)), exact)


def scaled_size(size: int, scale: float) -> int:
    """The product, rounded down, unless only the scale's last bit keeps it from a whole number."""
    meant = size * as_meant(scale)
    if meant.denominator == 1 and np.float32(size * scale) == np.float32(meant):
        return int(meant)
    return math.floor(size * Fraction(scale))


class Axis(NamedTuple):
    """An axis that is resized.

    Attributes:
        scale: The new length over the old, before the new one is rounded.
        rounded: The scale came as a float32, and not from sizes.
        region: What `tf_crop_and_resize` keeps, from 0 to 1.
    """

    axis: int
    old: int
    new: int
    scale: Fraction
    rounded: bool
    region: tuple[Fraction, Fraction]

    def _line(self, mapping: Transformation) -> tuple[Fraction, Fraction]:
        """The place of the first new element, and the step to each next one."""
        last, step = self.old - 1, 1 / self.scale
        if self.new == 1 and mapping in ("align_corners", "pytorch_half_pixel"):
            return Fraction(0), step
        if mapping in ("align_corners", "tf_crop_and_resize"):
            start, end = (each * last for each in self.region)
            if self.new == 1:
                return (start + end) / 2, step
            return start, (end - start) / (self.new - 1)
        if mapping == "asymmetric":
            return Fraction(0), step
        if mapping == "tf_half_pixel_for_nn":
            return step / 2, step
        margin = (self.old - self.new * step) / 2 if mapping == "half_pixel_symmetric" else 0
        return margin + step / 2 - HALF, step

    def _fractions(self, mapping: Transformation) -> tuple[NDArray[Any], int]:
        """The places' numerators, and their common denominator, which is even."""
        first, step = self._line(mapping)
        unit = 2 * math.lcm(first.denominator, step.denominator)
        fits = (abs(first) + abs(step) * self.new + self.old + 1) * unit < 2**62
        counts = np.arange(self.new, dtype=np.int64 if fits else object)
        return counts * int(step * unit) + int(first * unit), unit

    def places(self, mapping: Transformation) -> NDArray[np.float64]:
        numerators, unit = self._fractions(mapping)
        return np.asarray(numerators / unit, np.float64)

    def outside(self, mapping: Transformation) -> NDArray[np.bool_]:
        numerators, unit = self._fractions(mapping)
        return np.asarray((numerators < 0) | (numerators > (self.old - 1) * unit), bool)

    def nearest(self, mapping: Transformation, rounding: Rounding) -> NDArray[np.int32]:
        meant = as_meant(self.scale) if self.rounded else self.scale
        numerators, unit = self._replace(scale=meant)._fractions(mapping)
        nudges = {
            "floor": 0,
            "round_prefer_floor": unit // 2 - 1,
            "round_prefer_ceil": unit // 2,
            "ceil": unit - 1,
        }
        cells = (numerators + nudges[rounding]) // unit
        if meant != self.scale and rounding in ("floor", "ceil") and mapping in _CENTRED_AT:
            # A tie of the fraction is none if the scale in the file misses it even in float32,
            # as 11 / 1.1 may. ONNX Runtime and ONNX's reference agree on that.
            centres = np.arange(self.new) + _CENTRED_AT[mapping]
            given, tie = (np.float32(centres / float(each)) for each in (self.scale, meant))
            missed = (numerators % unit == 0) & (
                given < tie if rounding == "floor" else given > tie
            )
            cells = cells + missed * (-1 if rounding == "floor" else 1)
        return np.asarray(np.clip(cells, 0, self.old - 1), np.int32)
