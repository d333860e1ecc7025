"""Nearest and linear interpolation."""

import math
from typing import Any, NamedTuple

from vkops._array import Array
from vkops._core.plan import Plan
from vkops._core.primitive import Primitive
from vkops._core.vjp import Vjp
from vkops._kernels.window.axes import interleaves_channels
from vkops._kernels.window.gather import Gather, target_of
from vkops._layout import Shape, View
from vkops._runtime.device import Device


class Sampling(NamedTuple):
    """On each axis, sample i lies at cell `scale * (i + sample_shift) - cell_shift`."""

    cells: Shape
    samples: Shape
    scales: tuple[float, ...]
    linear: bool
    sample_shift: float
    cell_shift: float

    def fields(self) -> dict[str, Any]:
        """What shaders/pooling/interpolate.comp needs."""
        shifts = {"sample_shift": self.sample_shift, "cell_shift": self.cell_shift}
        return {"LINEAR": self.linear, "scales": self.scales[::-1], **shifts}


def _samples(device: Device, x: View, sampling: Sampling) -> View:
    return target_of(x, sampling.samples, interleaves_channels(x, len(sampling.cells)))


def _cells(device: Device, grad: View, sampling: Sampling, channels_last: bool) -> View:
    return target_of(grad, sampling.cells, channels_last)


def _interpolate(plan: Plan, x: View, sampling: Sampling) -> View:
    rank, linear = len(sampling.cells), sampling.linear
    gather = Gather(plan, x, sampling.samples, [1 + linear] * rank, interleaves_channels(x, rank))
    fields = sampling.fields()
    return gather.total(
        gather.launch("pooling/interpolate", bounded=True, as_numbers=linear, **fields)
    )


def _gradient(plan: Plan, grad: View, sampling: Sampling, channels_last: bool) -> View:
    pairs = zip(sampling.samples, sampling.scales, strict=True)
    box = [min(n, math.ceil((1 + sampling.linear) / scale)) if scale else n for n, scale in pairs]
    gather = Gather(plan, grad, sampling.cells, box, channels_last)
    fields = sampling.fields()
    return gather.total(
        gather.launch("pooling/interpolate", bounded=False, GRADIENT=True, **fields)
    )


def _vjp(g: Array, x_view: View, sampling: Sampling) -> Array:
    channels_last = interleaves_channels(x_view, len(sampling.cells))
    return INTERPOLATE_GRADIENT(g, sampling=sampling, channels_last=channels_last)


INTERPOLATE = Primitive("interpolate", _interpolate, infer=_samples, vjp=Vjp("x", x=_vjp))
INTERPOLATE_GRADIENT = Primitive(
    "interpolate_backward",
    _gradient,
    infer=_cells,
    vjp=Vjp("grad", grad=lambda g, sampling: INTERPOLATE(g, sampling=sampling)),
)
