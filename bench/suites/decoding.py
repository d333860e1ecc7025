"""A jitted decoder whose cache grows by a token with each step."""

import itertools
import statistics
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

import vkops as vk
from bench.case import Case, Prepared, SelfTimed, Target
from vkops import nn
from vkops.nn import functional as F

HEADS, CAPACITY = 4, 1024
FIXED = "host time of a decoder step at a fixed length"
EAGER = "a decoder step without jit, as the length grows"


class Layer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.register_buffer("cache", vk.zeros((2, HEADS, CAPACITY, width // HEADS), "float32"))

    def forward(self, x: Any, n: int) -> Any:
        q, k, v = self.qkv(self.first(x)).reshape(3, HEADS, -1)
        keys, values = self.cache
        keys[:, n], values[:, n] = k, v
        seen = F.scaled_dot_product_attention(q[:, None], keys[:, : n + 1], values[:, : n + 1])
        x = x + self.out(seen.reshape(-1))
        return x + self.down(F.gelu(self.up(self.second(x))))


def cases(full: bool) -> Iterator[Case]:
    width, depth = (256, 6) if full else (32, 2)
    layers = nn.ModuleList(Layer(width) for _ in range(depth)).requires_grad_(False)
    x = vk.ones(width, "float32")

    def step(x: Any, n: int) -> Any:
        for layer in layers:
            x = layer(x, n)
        return x

    def host_time(jitted: Callable[..., Any], lengths: Iterable[int]) -> Prepared:
        """The median time until a call returns, with the device idle when it starts."""
        remaining = iter(lengths)

        def run() -> SelfTimed:
            seconds = []
            for n in itertools.islice(remaining, 40):
                vk.synchronize()
                start = time.perf_counter()
                result = jitted(x, n)
                seconds.append(time.perf_counter() - start)
            return SelfTimed((result, n), statistics.median(seconds))

        return Prepared(lambda: run)

    def is_right(ours: SelfTimed, _: None) -> bool:
        result, n = ours.value
        return np.allclose(np.asarray(result), np.asarray(step(x, n)), atol=1e-3)

    yield Case(FIXED, (), host_time(vk.jit(step), itertools.repeat(400)), None, check=is_right)
    yield Case(
        "host time of a decoder step at a length never seen before",
        (),
        host_time(vk.jit(step, dynamic_argnames="n"), range(300, CAPACITY)),
        None,
        targets=[Target(0.5, FIXED)],
        check=is_right,
    )
    yield Case(EAGER, (), host_time(step, range(300, CAPACITY)), None, check=is_right)
