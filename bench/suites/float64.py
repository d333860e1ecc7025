"""Emulated float64 against the device's own, and the time to make its longest pipelines."""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import vkops as vk
from bench.case import Case, Prepared, SelfTimed, Target, noise
from bench.measure import matches, seconds_per_call
from bench.processes import NO_DRIVER_CACHE, in_fresh_process

Function = Callable[..., Any]
# Each is a first call, with x a float64 matrix of ones and z a complex128 one.
LONGEST = {
    "logaddexp": "vk.logaddexp(x, x)",
    "complex pow": "z**z",
    "complex matmul": "z @ z",
    "32 fused quotients": "vk.jit(lambda x: sum([x / (x + k) for k in range(11)]))(x)",
}


def pair(
    emulating: vk.Device,
    name: str,
    ours: Function,
    numpy: Function,
    ratio: float | None,
    *shapes: tuple[int, ...],
) -> Iterator[Case]:
    """A native case if the device has one, and the emulated one that should reach `ratio` of it."""
    inputs = [noise(shape, "float64", seed) / 3 for seed, shape in enumerate(shapes)]
    is_native = "float64" in vk.default_device().features
    if is_native:
        yield Case(f"{name}, native", inputs, ours, numpy, tolerance=1e-11)

    def prepare(*hosts: Any) -> Function:
        arrays = [vk.asarray(each, device=emulating) for each in hosts]

        def run() -> SelfTimed:
            seconds = seconds_per_call(lambda: ours(*arrays), lambda: vk.synchronize(emulating))
            return SelfTimed(ours(*arrays), seconds)

        return run

    yield Case(
        f"{name}, emulated",
        inputs,
        Prepared(prepare),
        numpy,
        targets=[Target(ratio, f"{name}, native")] if ratio and is_native else [],
        check=lambda got, want: matches(got.value, want, 1e-11),
        on_host=True,
    )


def first_call(name: str, work: str) -> Case:
    setup = "import vkops as vk; x = vk.ones((512, 512)); z = x + 0j; complex(z[0, 0])"
    variables = {**NO_DRIVER_CACHE, "VKOPS_CACHE": "0", "VKOPS_DISABLE": "float64"}
    return Case(
        f"first call of {name}, emulated",
        [],
        lambda: in_fresh_process(setup, f"abs(complex(({work})[0, 0]))", variables),
        None,
        targets=[Target(1, 3.0)],
        check=lambda got, _: 1 <= got.value <= 512,
    )


def cases(full: bool) -> Iterator[Case]:
    emulating = vk.default_device()._without("float64")
    flat, square = (1 << (25 if full else 16),), (2048 if full else 128,) * 2
    yield from pair(emulating, "add", operator.add, operator.add, 0.5, flat, flat)
    yield from pair(emulating, "sum", vk.sum, np.sum, 0.5, flat)
    yield from pair(emulating, "exp", vk.exp, np.exp, 0.05, flat)
    for name in ("multiply", "divide"):
        yield from pair(emulating, name, getattr(vk, name), getattr(np, name), None, flat, flat)
    yield from pair(emulating, "sin", vk.sin, np.sin, None, flat)
    name = f"matmul {square[0]}^3"
    yield from pair(emulating, name, operator.matmul, operator.matmul, None, square, square)
    yield from (first_call(*each) for each in LONGEST.items())
