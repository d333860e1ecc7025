"""Whole programs under jit, against the same lines run op by op in PyTorch."""

import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import vkops as vk
from bench.case import Case, Prepared, Target, noise
from bench.libraries import torch
from bench.processes import NO_DRIVER_CACHE, in_fresh_process


def chain(xp: Any, a: Any, b: Any, c: Any) -> Any:
    return xp.sqrt(xp.abs(xp.exp(xp.tanh(a * b + c) * a) - b))


def softmax(xp: Any, x: Any) -> Any:
    weights = xp.exp(x - xp.amax(x, axis=-1, keepdims=True))
    return weights / xp.sum(weights, axis=-1, keepdims=True)


def layer_norm(xp: Any, x: Any, weight: Any, bias: Any) -> Any:
    centred = x - xp.mean(x, axis=-1, keepdims=True)
    variance = xp.mean(centred * centred, axis=-1, keepdims=True)
    return centred / xp.sqrt(variance + 1e-5) * weight + bias


def stencil(xp: Any, u: Any) -> Any:
    centre = u[1:-1, 1:-1]
    return centre + 0.1 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * centre)


def small_ops(xp: Any, x: Any, weight: Any, bias: Any) -> Any:
    for _ in range(40):
        x = xp.tanh(x @ weight + bias) * 0.5 + x
    return x


def program(name: str, function: Callable[..., Any], ratio: float, *inputs: Any) -> Case:
    ours, numpy, peer = (functools.partial(function, xp) for xp in (vk, np, torch))
    return Case(name, inputs, vk.jit(ours), numpy, {"torch": peer}, [Target(ratio, "torch")], 1e-3)


def compiled_chain(*inputs: Any) -> Callable[[], Any]:
    return functools.partial(torch.compile(functools.partial(chain, torch)), *inputs)


def first_call(xp: str) -> Any:
    setup = f"""
from typing import Any
import numpy as np, {xp} as xp
{inspect.getsource(chain)}
a = xp.asarray(np.ones(1 << 16, "float32"))
np.asarray(a)
"""
    call = "xp.jit(chain)" if xp == "vkops" else "chain"
    cold = {**NO_DRIVER_CACHE, "VKOPS_CACHE": "0"}
    return in_fresh_process(setup, f"np.asarray({call}(xp, a, a, a))[0]", cold)


def cases(full: bool) -> Iterator[Case]:
    side = 8192 if full else 512
    case = program("8-op chain", chain, 4.5, *(noise(side**2, seed=seed) for seed in range(3)))
    case.peers = {**case.peers, "torch.compile": Prepared(compiled_chain)}
    case.targets = [*case.targets, Target(0.9, "torch.compile")]
    yield case
    rows = noise((2 * side, side // 2))
    yield program("softmax from primitives", softmax, 1.5, rows)
    yield program("layer norm from primitives", layer_norm, 1.5, rows, rows[0], rows[1])
    yield program("five-point stencil", stencil, 3, noise((side, side)))
    small = (noise((32, 64)), noise((64, 64), seed=1) / 16, noise(64, seed=2))
    yield program("200 small ops and matmuls", small_ops, 3, *small)
    yield Case(
        "first call of the 8-op chain, cold driver cache",
        (),
        lambda: first_call("vkops"),
        lambda: first_call("numpy"),
        targets=[Target(1, 0.5)],
        tolerance=1e-5,
    )
