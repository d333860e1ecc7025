"""A slide's derived slides and steps, against its taps listed one by one."""

import itertools

import pytest

from vkops._kernels.window.geometry import slide

SLIDES = [
    slide("test", 13, taps, stride, dilation, padding)
    for taps, stride, dilation, padding in itertools.product(
        (1, 2, 3), (1, 2, 3, 4), (1, 2, 6), ((0, 0), (3, 1), (0, 5))
    )
]


def taps_of(axis):
    """The window, the tap and the position of every tap."""
    places = itertools.product(range(axis.windows), range(axis.taps))
    return [(w, t, axis.origin + w * axis.stride + t * axis.dilation) for w, t in places]


def inside(axis):
    return {(w, t, cell) for w, t, cell in taps_of(axis) if 0 <= cell < axis.size}


def test_flipping_reverses_the_taps_and_keeps_the_overhang():
    for axis in SLIDES:
        positions = [cell for _, _, cell in taps_of(axis)]
        overhang = max(-min(positions), max(positions) + 1 - axis.size)
        assert axis.overhang == axis.flipped().overhang == overhang
        assert inside(axis.flipped()) == {(w, axis.taps - 1 - t, c) for w, t, c in inside(axis)}


def test_at_stride_1_the_transpose_swaps_windows_and_cells():
    for axis in [each for each in SLIDES if each.stride == 1]:
        assert inside(axis.transposed()) == {(cell, t, w) for w, t, cell in inside(axis)}


@pytest.mark.parametrize("cell", [0, 6, 12])
def test_the_windows_that_hold_a_cell_are_evenly_spaced(cell):
    for axis in SLIDES:
        holders = sorted((w, t) for w, t, at in inside(axis) if at == cell)
        steps = {(t - u, v - w) for (w, t), (v, u) in itertools.pairwise(holders)}
        assert steps <= {axis.holders[:2]}
        assert len(holders) <= axis.transposed().phase_taps
