"""Checks gradients against central differences in float64."""

import numpy as np

import vkops as vk
from tests.support import sample

STEP = 1e-6


def check_gradients(function, *inputs, order=1, directions=2, tolerance=1e-6):
    """`function` of float64 arrays has right derivatives up to `order`, by each input.

    Its result is weighted at random, and compared along a few random directions.
    """
    inputs = [np.asarray(each, "float64") for each in inputs]
    shape = function(*map(vk.asarray, inputs)).shape
    weights = vk.asarray(sample(shape, "float64", seed=10 * order))

    def weighted(*arrays):
        return vk.sum(function(*arrays) * weights)

    def gradients_of(*arrays):
        return vk.grad(weighted, range(len(arrays)))(*arrays)

    gradients = gradients_of(*map(vk.asarray, inputs))
    for place, (values, gradient) in enumerate(zip(inputs, gradients, strict=True)):
        assert (gradient.shape, gradient.dtype) == (values.shape, values.dtype)
        for seed in range(directions):
            direction = sample(values.shape, "float64", seed=100 + seed) / 3
            ahead, behind = (
                float(weighted(*map(vk.asarray, [*inputs[:place], moved, *inputs[place + 1 :]])))
                for moved in (values + STEP * direction, values - STEP * direction)
            )
            terms = np.asarray(gradient) * direction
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
