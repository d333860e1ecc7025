"""The convolution kernels: of any rank; and of images, both ways and in both memory formats."""

from collections.abc import Iterator

import numpy as np

import vkops as vk
from vkops._cli.checks import Check, sample
from vkops.nn.functional import conv2d
from vkops.signal import correlate

# The channels of a group, the groups, the dtype, and whether the channels come last.
CASES = {
    "float32": (32, 1, "float32", False),
    "float16 channels-last": (32, 1, "float16", True),
    "depthwise channels-last": (1, 8, "float32", True),
}


def checks() -> Iterator[Check]:
    a, v = sample(1000, "int32"), sample(150, "int32", seed=1)
    yield Check("sequences", vk.convolve(a, v), np.convolve(a, v))
    # So many products take runs of results.
    a, v = sample((150, 130), "int32"), sample((22, 21), "int32", seed=1)
    want = np.einsum("ijpq,pq", np.lib.stride_tricks.sliding_window_view(a, v.shape), v)
    yield Check("matrices", correlate(a, v, "valid", "direct"), want)
    for name, (channels, groups, dtype, last) in CASES.items():
        x = sample((2, groups, channels, 9, 9), dtype)
        w = sample((groups, channels, channels, 3, 3), dtype, seed=1) / 8
        g = sample((2, groups, channels, 4, 4), dtype, seed=2) / 8
        # The patches of a 3x3 window at stride 2, as sums with a matrix of zeros and ones.
        taps = np.arange(9) == 2 * np.arange(4)[:, None, None] + np.arange(3)[:, None]
        terms = {"x": (x, "ngchw"), "w": (w, "gocpq"), "y": (g, "ngoij")}

        images = vk.asarray(x.reshape(2, -1, 9, 9))
        if last:
            images = vk.moveaxis(vk.asarray(np.moveaxis(np.asarray(images), 1, -1).copy()), -1, 1)
        images = images.detach().requires_grad_()
        weight = vk.asarray(w.reshape(-1, channels, 3, 3), requires_grad=True)
        y = conv2d(images, weight, stride=2, groups=groups)
        y.backward(g.reshape(y.shape))
        for wanted, got in {"y": y.detach(), "x": images.grad, "w": weight.grad}.items():
            assert got is not None
            (a, first), (b, second) = (term for key, term in terms.items() if key != wanted)
            formula = f"{first},{second},iph,jqw->{terms[wanted][1]}"
            want = np.einsum(formula, a.astype("f8"), b, taps, taps, optimize=("greedy", 1 << 20))
            label = f"{name} {'result' if wanted == 'y' else f'gradient of {wanted}'}"
            yield Check(label, got, want.reshape(got.shape), 1e-3 if dtype == "float16" else 2e-5)
