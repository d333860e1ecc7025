"""Convolutions against PyTorch with cuDNN. float32 is true float32 on both sides."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import vkops as vk
from bench.case import Case, Prepared, SelfTimed, Target, noise
from bench.libraries import torch
from bench.measure import matches, timed
from vkops.nn.functional import conv2d


class Layer(NamedTuple):
    channels: int
    outputs: int
    side: int
    taps: int = 1
    stride: int = 1
    groups: int = 1

    def __str__(self) -> str:
        window = f"{self.taps}x{self.taps}" + (f"/{self.stride}" if self.stride > 1 else "")
        return f"{window} {self.channels} to {self.outputs} at {self.side}x{self.side}"


def resnet50() -> list[Layer]:
    """Its 23 distinct convolutions."""
    layers, channels, side = [Layer(3, 64, 224, 7, 2)], 64, 56
    for width, stride in ((64, 1), (128, 2), (256, 2), (512, 2)):
        after = side // stride
        layers += [
            Layer(channels, width, side),
            Layer(width, width, side, 3, stride),
            Layer(width, 4 * width, after),
            Layer(channels, 4 * width, side, 1, stride),
            Layer(4 * width, width, after),
            Layer(width, width, after, 3),
        ]
        channels, side = 4 * width, after
    return list(dict.fromkeys(layers))


# MobileNetV2's.
DEPTHWISE = [
    Layer(channels, channels, side, 3, stride, channels)
    for channels, side, stride in (
        (32, 112, 1),
        (96, 112, 2),
        (144, 56, 1),
        (192, 28, 1),
        (576, 14, 1),
    )
]


def reference(layer: Layer, x: NDArray[Any], w: NDArray[Any]) -> NDArray[Any]:
    """The convolution of (N, C, H, W), through BLAS."""
    reach, step = layer.taps // 2, layer.stride
    padded = np.pad(x.astype("float32"), [(0, 0), (0, 0), (reach, reach), (reach, reach)])
    patches = np.lib.stride_tricks.sliding_window_view(padded, w.shape[2:], (2, 3))
    patches = np.moveaxis(patches[:, :, ::step, ::step], (2, 3), (4, 5))
    matrices = w.astype("float32").reshape(layer.groups, -1, w[0].size)
    y = matrices @ patches.reshape(len(x), layer.groups, w[0].size, -1)
    return np.reshape(y, (len(x), layer.outputs, *patches.shape[-2:]))


def forward(
    layer: Layer, batch: int, dtype: str = "float32", last: bool = False, **options: Any
) -> Case:
    shapes = [
        (batch, layer.channels, layer.side, layer.side),
        (layer.outputs, layer.channels // layer.groups, layer.taps, layer.taps),
    ]
    stored, seen = ((0, 2, 3, 1), (0, 3, 1, 2)) if last else ((0, 1, 2, 3),) * 2

    def run(convolve: Callable[..., Any], permute: Callable[..., Any]) -> Prepared:
        def prepare(*inputs: Any) -> Callable[[], Any]:
            x, w = (permute(each, seen) for each in inputs)
            return lambda: convolve(x, w, None, layer.stride, layer.taps // 2, 1, layer.groups)

        return Prepared(prepare)

    def in_numpy(x: NDArray[Any], w: NDArray[Any]) -> SelfTimed:
        """The last image alone, and its time for each image."""
        found: list[Any] = []
        image, weight = x[-1:].transpose(seen), w.transpose(seen)
        seconds = timed(lambda: found.append(reference(layer, image, weight)), lambda: None, 1)
        return SelfTimed(found[0], seconds * batch)

    kind, tolerance = (
        "depthwise" if layer.groups > 1 else "conv2d",
        1e-3 if dtype == "float16" else 2e-5,
    )
    return Case(
        f"{kind} {dtype}{' channels-last' if last else ''} {layer}, batch {batch}",
        [noise(tuple(shape[i] for i in stored), dtype, seed) for seed, shape in enumerate(shapes)],
        run(conv2d, vk.permute_dims),
        in_numpy,
        {"torch": run(torch.nn.functional.conv2d, torch.permute)} if torch else {},
        check=lambda ours, want: matches(ours[-1:], want.value, tolerance),
        **options,
    )


def cases(full: bool) -> Iterator[Case]:
    batch, layers, thin = (
        (32, resnet50(), DEPTHWISE) if full else (1, resnet50()[1:3], DEPTHWISE[-1:])
    )
    group = "conv2d, ResNet-50's layers"
    for layer in layers:
        yield forward(layer, batch, targets=[Target(0.7, "torch")], group=group)
    for last in (False, True):
        group = f"depthwise 3x3{', channels-last' if last else ''}"
        for layer in thin:
            yield forward(layer, batch, last=last, targets=[Target(0.9, "torch")], group=group)
    for layer in [each for each in layers if (each.taps, each.stride) == (3, 1)]:
        single = forward(layer, batch, last=True, targets=[Target(0.7, "torch")])
        yield single
        yield forward(layer, batch, "float16", last=True, targets=[Target(1.5, single.name)])
