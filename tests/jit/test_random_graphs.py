"""Random programs over dtypes, layouts, views and writes give the same under jit as op by op.

Values stay small whole numbers, so that no order of summing and no fused multiply-add can matter.
"""

import os
import random

import numpy as np
import pytest

import vkops as vk
from tests.support import LAYOUTS, assert_same, on_device

PROGRAMS = int(os.environ.get("VKOPS_TEST_PROGRAMS", "14"))
DTYPES = ["int8", "int32", "int64", "float16", "float32", "float64"]
SIDE = 4


def tamed(x):
    return vk.clip(x, -5, 5)


def write(x, y, _):
    if 0 not in x.strides:
        x[1:, ::2] = y[:-1, :2].astype(x.dtype)
    return x


def update(x, y, _):
    if 0 not in x.strides:
        vk.maximum(x, -y.astype(x.dtype), out=x)
    return x


def filled(x, y, _):
    scratch = vk.empty(x.shape, x.dtype)
    scratch[...] = y.astype(x.dtype)
    return scratch


# Each takes two square arrays and a float, and gives a square array.
STEPS = [
    lambda x, y, s: x + y,
    lambda x, y, s: tamed(x * y),
    lambda x, y, s: x - y[1],
    lambda x, y, s: tamed(x * s),
    lambda x, y, s: vk.where(x < y, x, -y),
    lambda x, y, s: x.astype(y.dtype),
    lambda x, y, s: x.T,
    lambda x, y, s: x[::-1],
    lambda x, y, s: vk.broadcast_to(x[:, 2:3], x.shape),
    lambda x, y, s: x.reshape(2, 2, SIDE).transpose(1, 0, 2).reshape(SIDE, SIDE),
    lambda x, y, s: x - vk.max(y, axis=1, keepdims=True),
    lambda x, y, s: tamed(vk.sum(x, axis=0) + y),
    lambda x, y, s: tamed(tamed(x) @ tamed(y)),
    lambda x, y, s: vk.concat([x[:1], y[1:]]),
    lambda x, y, s: vk.full_like(x, 3),
    write,
    update,
    filled,
]


def run_program(seed, arrays, scale):
    rng, values = random.Random(seed), list(arrays)
    for _ in range(12):
        x, y = rng.choice(values[-3:]), rng.choice(values)
        values.append(rng.choice(STEPS)(x, y, scale))
    return [values[-1], *rng.sample(values, 2)]


@pytest.mark.parametrize("seed", range(PROGRAMS))
def test_jit_matches_eager(seed):
    rng = np.random.default_rng(seed)
    inputs = [
        (rng.integers(-3, 4, (SIDE, SIDE)).astype(dtype), rng.choice(LAYOUTS))
        for dtype in rng.choice(rng.choice(DTYPES, 2), 3)
    ]
    eager, traced = ([on_device(*each) for each in inputs] for _ in range(2))
    captured = traced.pop()
    jitted = vk.jit(lambda arrays, scale: run_program(seed, [*arrays, captured], scale))
    for scale in (2.0, -1.0):
        got, want = jitted(traced, scale), run_program(seed, eager, scale)
        for ours, theirs in zip([*got, *traced, captured], [*want, *eager], strict=True):
            assert_same(ours, np.asarray(theirs), zero_signs=False)
