"""Softmax, the norms and attention, forward and with their gradients, at real models' shapes."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import vkops as vk
from bench.case import Case, Prepared, Target, noise
from bench.libraries import torch
from vkops.nn import functional

Floats = NDArray[Any]
# Takes either library's `nn.functional`, and the inputs.
Layer = Callable[..., Any]
TARGET = [Target(0.9, "torch")]


def softmax(x: Floats, axis: int = -1) -> Floats:
    weights: Floats = np.exp(x - x.max(axis, keepdims=True))
    weights /= weights.sum(axis, keepdims=True, dtype=np.float64)
    return weights


def standardized(x: Floats, weight: Floats, bias: Floats, axes: tuple[int, ...]) -> Floats:
    centered = x - x.mean(axes, np.float64, keepdims=True).astype(x.dtype)
    variance = np.square(centered).mean(axes, np.float64, keepdims=True).astype(x.dtype)
    result: Floats = centered / np.sqrt(variance + 1e-5) * weight + bias
    return result


def forward(
    name: str, inputs: Sequence[Floats], layer: Layer, numpy: Layer, targets: Sequence[Target]
) -> Case:
    peers = {"torch": lambda *arrays: layer(torch.nn.functional, *arrays)}
    return Case(name, inputs, functools.partial(layer, functional), numpy, peers, targets, 1e-4)


def backward(name: str, inputs: Sequence[Floats], layer: Layer, numpy: Layer) -> Case:
    """Both passes, to the gradient of every input but the last, which is that of the result."""

    def ours(*arrays: vk.Array) -> Callable[[], Any]:
        def weighted(*leaves: vk.Array) -> tuple[vk.Array, vk.Array]:
            result = layer(functional, *leaves[:-1])
            return vk.sum(result * leaves[-1]), result

        step = vk.jit(vk.grad(weighted, range(len(arrays) - 1), has_aux=True))
        return lambda: step(*arrays)[0][0]

    def peer(*arrays: Any) -> Callable[[], Any]:
        leaves = [each.requires_grad_() for each in arrays[:-1]]
        return lambda: torch.autograd.grad(layer(torch.nn.functional, *leaves), leaves, arrays[-1])

    peers = {"torch": Prepared(peer)}
    return Case(f"{name}, with gradients", inputs, Prepared(ours), numpy, peers, tolerance=1e-4)


def label(name: str, x: Floats) -> str:
    return f"{name} of {'x'.join(map(str, x.shape))}"


def softmax_case(shape: tuple[int, ...], axis: int) -> Case:
    x = noise(shape)
    name, numpy = f"{label('softmax', x)}, axis {axis}", functools.partial(softmax, axis=axis)
    return forward(name, [x], lambda f, x: f.softmax(x, axis), numpy, TARGET)


def softmax_gradient(x: Floats, g: Floats) -> Floats:
    y = softmax(x)
    result: Floats = y * (g - (g * y).sum(-1, keepdims=True))
    return result


def norm_gradient(x: Floats, weight: Floats, g: Floats, axes: tuple[int, ...]) -> Floats:
    def mean(terms: Floats) -> Any:
        return terms.mean(axes, np.float64, keepdims=True).astype(x.dtype)

    centered, weighted = x - mean(x), g * weight
    scale = 1 / np.sqrt(mean(np.square(centered)) + 1e-5)
    fit = mean(weighted) + centered * (scale**2 * mean(weighted * centered))
    result: Floats = (weighted - fit) * scale
    return result


def layer_norm_cases(shape: tuple[int, ...], with_gradients: bool) -> Iterator[Case]:
    def layer(f: Any, x: Any, weight: Any, bias: Any) -> Any:
        return f.layer_norm(x, shape[-1:], weight, bias)

    inputs = [noise(shape), noise(shape[-1], seed=1), noise(shape[-1], seed=2)]
    name = label("layer norm", inputs[0])
    yield forward(name, inputs, layer, functools.partial(standardized, axes=(-1,)), TARGET)
    if with_gradients:
        inputs = [*inputs, noise(shape, seed=3)]
        yield backward(name, inputs, layer, lambda x, w, b, g: norm_gradient(x, w, g, (-1,)))


def batch_norm_cases(shape: tuple[int, ...], channels_last: bool) -> Iterator[Case]:
    channels, axes = shape[1], (0, 2, 3)
    x = noise((shape[0], *shape[2:], channels) if channels_last else shape)
    weight, bias, mean = (noise(channels, seed=seed) for seed in (1, 2, 3))
    variance = np.abs(noise(channels, seed=4)) + 0.5

    def seen(x: Any) -> Any:
        return x.swapaxes(1, 3).swapaxes(2, 3) if channels_last else x

    def layer(f: Any, x: Any, w: Any, b: Any, *running: Any, training: bool = True) -> Any:
        return f.batch_norm(seen(x), *(running or (None, None)), w, b, training)

    def in_training(x: Floats, *parameters: Floats) -> Floats:
        return standardized(seen(x), weight[:, None, None], bias[:, None, None], axes)

    def in_inference(x: Floats, *parameters: Floats) -> Any:
        scale = weight / np.sqrt(variance + 1e-5)
        return (seen(x) - mean[:, None, None]) * scale[:, None, None] + bias[:, None, None]

    name = label("batch norm", seen(x)) + (", channels last" if channels_last else "")
    inputs = [x, weight, bias, mean, variance]
    yield forward(f"{name}, training", inputs, layer, in_training, TARGET)
    frozen = functools.partial(layer, training=False)
    yield forward(f"{name}, inference", inputs, frozen, in_inference, TARGET)
    if not channels_last:
        yield backward(
            name,
            [x, weight, bias, noise(shape, seed=5)],
            layer,
            lambda x, w, b, g: norm_gradient(x, w[:, None, None], g, axes),
        )


def attention_case(shape: tuple[int, ...], causal: bool) -> Case:
    def numpy(q: Floats, k: Floats, v: Floats) -> Any:
        scores = q @ k.mT / np.sqrt(shape[-1], dtype=q.dtype)
        return softmax(np.where(np.tri(shape[-2]), scores, -np.inf) if causal else scores) @ v

    def layer(f: Any, *arrays: Any) -> Any:
        return f.scaled_dot_product_attention(*arrays, is_causal=causal)

    inputs = [noise(shape, seed=seed) for seed in range(3)]
    name = label("causal attention" if causal else "attention", inputs[0])
    return forward(name, inputs, layer, numpy, [])


def cases(full: bool) -> Iterator[Case]:
    n = 64 if full else 1
    for shape in ((4096 * n, 128), (512 * n, 1024), (128 * n, 4096), (8 * n, 50257)):
        yield softmax_case(shape, -1)
    yield softmax_case((n, 21, 128, 128), 1)
    inputs = [noise((512 * n, 1024), seed=seed) for seed in range(2)]
    yield backward(
        label("softmax", inputs[0]), inputs, lambda f, x: f.softmax(x, -1), softmax_gradient
    )
    for shape in ((2048 * n, 256), (512 * n, 768), (128 * n, 4096)):
        yield from layer_norm_cases(shape, with_gradients=shape[-1] == 768)
    yield from batch_norm_cases((2 * n, 64, 56, 56), channels_last=False)
    yield from batch_norm_cases((2 * n, 64, 56, 56), channels_last=True)
    yield from batch_norm_cases((2 * n, 1024, 14, 14), channels_last=False)
    yield attention_case((max(1, n // 2), 12, 128, 32), causal=False)
    yield attention_case((2, 12, 16 * n, 64), causal=True)
