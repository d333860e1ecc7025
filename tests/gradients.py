"""Checks gradients against central differences in double precision."""

import numpy as np

import vkops as vk
from tests.support import sample

STEP = 1e-6


def _as_double(values):
    return np.asarray(values, "complex128" if np.iscomplexobj(values) else "float64")


def check_gradients(function, *inputs, order=1, directions=2, tolerance=1e-6):
    """`function` of real or complex arrays has right derivatives up to `order`, by each input.

    Its result, or each of a tuple, is weighted at random, and compared along random directions.
    """
    inputs = [_as_double(each) for each in inputs]

    def results(*arrays):
        found = function(*arrays)
        return found if isinstance(found, (tuple, list)) else [found]

    weights = [
        vk.asarray(sample(y.shape, "complex128" if y.dtype.kind == "c" else "float64", seed))
        for seed, y in enumerate(results(*map(vk.asarray, inputs)), 10 * order)
    ]

    def weighted(*arrays):
        first, *others = (
            vk.sum(y * w).real for y, w in zip(results(*arrays), weights, strict=True)
        )
        return sum(others, first)

    def gradients_of(*arrays):
        return vk.grad(weighted, range(len(arrays)))(*arrays)

    gradients = gradients_of(*map(vk.asarray, inputs))
    for place, (values, gradient) in enumerate(zip(inputs, gradients, strict=True)):
        assert (gradient.shape, gradient.dtype) == (values.shape, values.dtype)
        for seed in range(directions):
            direction = sample(values.shape, values.dtype.name, seed=100 + seed) / 3
            ahead, behind = (
                float(weighted(*map(vk.asarray, [*inputs[:place], moved, *inputs[place + 1 :]])))
                for moved in (values + STEP * direction, values - STEP * direction)
            )
            terms = (np.asarray(gradient).conj() * direction).real
            error = abs(terms.sum() - (ahead - behind) / (2 * STEP))
            assert error <= tolerance * (1 + np.abs(terms).sum()), f"input {place}, order {order}"
    if order > 1:
        check_gradients(
            lambda *arrays: vk.concat(gradients_of(*arrays), axis=None),
            *inputs,
            order=order - 1,
            directions=directions,
            tolerance=tolerance,
        )
