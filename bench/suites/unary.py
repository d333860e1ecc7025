"""Transcendental functions of 2^26 elements."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import vkops as vk
from bench.case import Case, Target, noise
from bench.libraries import cupy, torch


def case(name: str, x: NDArray[Any], *targets: Target) -> Case:
    peers = {"torch": lambda x: getattr(torch, name)(x), "cupy": lambda x: getattr(cupy, name)(x)}
    ours, reference = getattr(vk, name), getattr(np, name)
    tolerance = 4 * float(np.finfo(x.dtype).eps)
    return Case(f"{name}, {x.dtype}", [x], ours, reference, peers, targets, tolerance)


def cases(full: bool) -> Iterator[Case]:
    x = noise(2**26 if full else 2**18)
    positive, target = x + 2.5, Target(0.9, "torch")
    yield case("exp", x, target)
    yield case("log", positive, target)
    yield case("tanh", x, target)
    yield case("sin", x, target)
    yield case("sqrt", positive)
    yield case("exp", x.astype("float64"))
