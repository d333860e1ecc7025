"""Copies that rearrange an array of 256 MiB: joining, transposing, padding and repeating."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import vkops as vk
from bench.case import Case, Target, noise
from bench.libraries import cupy, torch


def case(
    name: str, run: Callable[..., Any], in_torch: Callable[..., Any], ratio: float, *inputs: Any
) -> Case:
    """`run` takes a NumPy-like namespace, then the inputs. A ratio of 0 sets no target."""
    return Case(
        name,
        inputs,
        lambda *arrays: run(vk, *arrays),
        lambda *arrays: run(np, *arrays),
        {"torch": in_torch, "cupy": lambda *arrays: run(cupy, *arrays)},
        [Target(ratio, "torch")] if ratio else [],
    )


def concat(name: str, axis: int, *inputs: Any) -> Case:
    return case(
        name,
        lambda xp, *xs: xp.concatenate(xs, axis),
        lambda *xs: torch.cat(xs, axis),
        0.9,
        *inputs,
    )


def cases(full: bool) -> Iterator[Case]:
    side = 8192 if full else 512
    x = noise((side, side))
    flat, half = x.ravel(), x.size // 2
    yield concat("concat", 0, flat[:half], flat[half:])
    yield concat("concat, odd sizes", 0, flat[: half + 1], flat[half + 1 :])
    yield concat("concat on the last axis", 1, *x.reshape(2, side, -1))
    yield case(
        "copy of a transposed matrix",
        lambda xp, a: xp.ascontiguousarray(a.T),
        lambda a: a.T.contiguous(),
        1.0,
        x,
    )
    yield case(
        "stack on the last axis",
        lambda xp, *xs: xp.stack(xs, -1),
        lambda *xs: torch.stack(xs, -1),
        0,
        *x.reshape(2, -1),
    )
    yield case(
        "pad, reflect",
        lambda xp, a: xp.pad(a, 3, "reflect"),
        lambda a: torch.nn.functional.pad(a[None], (3, 3, 3, 3), "reflect")[0],
        0,
        x,
    )
    yield case(
        "roll", lambda xp, a: xp.roll(a, (5, 7), (0, 1)), lambda a: a.roll((5, 7), (0, 1)), 0, x
    )
    yield case(
        "repeat",
        lambda xp, a: xp.repeat(a, 4),
        lambda a: a.repeat_interleave(4),
        0,
        flat[: x.size // 4],
    )
    yield case("tril", lambda xp, a: xp.tril(a), lambda a: a.tril(), 0, x)
