"""Convolutions in NumPy and float64, tap by tap, and their operands on the device."""

from dataclasses import dataclass

import numpy as np

import vkops as vk
from tests.support import assert_same, on_device, sample
from vkops.nn import functional as F

FIRST, LAST = "contiguous", "channels last"


def laid_out(values, layout):
    """As `on_device`, with one more layout."""
    if layout == LAST:
        return vk.moveaxis(vk.asarray(np.moveaxis(values, 1, -1).copy()), -1, 1)
    return on_device(values, layout)


def whole(shape, dtype="float32", seed=0):
    """Small whole numbers, whose sums are exact in any order."""
    return np.round(sample(shape, "float64", seed) / 2).astype(dtype)


@dataclass
class Convolution:
    """The shapes of a convolution's input and weight, and its options."""

    x: tuple
    w: tuple
    stride: object = 1
    padding: object = 0
    dilation: object = 1
    groups: int = 1

    def __post_init__(self):
        self.rank = len(self.x) - 2
        per_axis = [self.padding] * self.rank if isinstance(self.padding, int) else self.padding
        self.pads = np.array([np.broadcast_to(each, 2) for each in per_axis])
        self.strides = np.broadcast_to(self.stride, self.rank)
        self.dilations = np.broadcast_to(self.dilation, self.rank)
        self.padded = self.x[2:] + self.pads.sum(1)
        room = self.padded - (np.array(self.w[2:]) - 1) * self.dilations - 1
        self.y = (self.x[0], self.w[0], *(room // self.strides + 1).tolist())
        self.leftover = (room % self.strides).tolist()

    def __call__(self, x, w, bias=None):
        function = getattr(F, f"conv{self.rank}d")
        return function(x, w, bias, self.stride, self.padding, self.dilation, self.groups)

    def transposed(self, y, w, bias=None):
        options = (self.stride, self.padding, self.leftover, self.groups, self.dilation)
        return getattr(F, f"conv_transpose{self.rank}d")(y, w, bias, *options)

    def expected(self, x, w, g):
        """The result, and for its gradient `g` the gradients of the input and the weight."""
        x = np.pad(x.astype("float64"), [(0, 0), (0, 0), *self.pads])
        x, g = (a.reshape(len(a), self.groups, -1, *a.shape[2:]) for a in (x, g.astype("float64")))
        w = w.astype("float64").reshape(self.groups, -1, *w.shape[1:])
        y, dx, dw = np.zeros_like(g), np.zeros_like(x), np.zeros_like(w)
        flat = g.reshape(*g.shape[:3], -1)
        for tap in np.ndindex(self.w[2:]):
            steps = zip(tap * self.dilations, self.y[2:], self.strides, strict=True)
            cells = (..., *(slice(at, at + (n - 1) * s + 1, s) for at, n, s in steps))
            seen, matrix = x[cells].reshape(*x.shape[:3], -1), w[(..., *tap)]
            y += (matrix @ seen).reshape(y.shape)
            dx[cells] += (matrix.swapaxes(1, 2) @ flat).reshape(x[cells].shape)
            dw[(..., *tap)] = (flat @ seen.swapaxes(2, 3)).sum(0)
        inside = (slice(at, at + n) for at, n in zip(self.pads[:, 0], self.x[2:], strict=True))
        return y.reshape(self.y), dx[(..., *inside)].reshape(self.x), dw.reshape(self.w)

    def check(self, dtype="float32", layouts=(FIRST, FIRST, FIRST)):
        """The result and both gradients are exact. The layouts are those of x, w and g."""
        values = [whole(shape, dtype, seed) for seed, shape in enumerate((self.x, self.w, self.y))]
        x, w, g = map(laid_out, values, layouts)
        x, w = x.detach().requires_grad_(), w.detach().requires_grad_()
        y = self(x, w)
        y.backward(g)
        for got, want in zip((y, x.grad, w.grad), self.expected(*values), strict=True):
            assert_same(got.detach(), want.astype(dtype), zero_signs=False)
