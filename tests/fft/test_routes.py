"""Every butterfly and every route: accuracy beside SciPy's, launches, and scratch."""

import math

import numpy as np
import pytest
import scipy.fft

import vkops as vk
from tests.support import assert_same, launches, on_device, sample, split_launches
from vkops import _dtypes
from vkops._core.lowering import lower
from vkops._kernels.fft import passes, primitive, schedules
from vkops._kernels.fft.routes import Points, route_of
from vkops._kernels.fft.schedules import Room
from vkops._kernels.fft.tables import places_of
from vkops._layout import contiguous

# What the least device offers complex128, and an H200 complex64.
LEAST, LARGE = Room(128, 2048, 8, 8, 8), Room(512, 12288, 32, 16, 16)
SIDES = {
    "ifft": (Points.COMPLEX, Points.COMPLEX),
    "rfft": (Points.REAL, Points.HERMITIAN),
    "irfft": (Points.HERMITIAN, Points.REAL),
}


@pytest.fixture
def use_room(monkeypatch):
    """Has lines planned for another workgroup than the device's."""

    def use(room):
        for module in passes, primitive:
            monkeypatch.setattr(module, "room_of", lambda *_: room)

    return use


def assert_accurate(name, shape, n, axis=-1, dtype="complex64", layout="contiguous"):
    """The relative L2 error is within three times SciPy's."""
    values = sample(shape, dtype)
    values = values.real.copy() if name == "rfft" else values
    exact = values.astype(np.promote_types(values.dtype, "g" if dtype == "complex128" else "d"))
    want, peer = (getattr(scipy.fft, name)(each, n, axis) for each in (exact, values))
    got = np.asarray(getattr(vk.fft, name)(on_device(values, layout), n, axis))
    assert (got.dtype, got.shape) == (peer.dtype, peer.shape)
    # Where a long double is a double, SciPy's error is taken to be its usual one.
    allowed = np.linalg.norm(peer - want) or np.finfo(dtype).eps * np.linalg.norm(want)
    assert np.linalg.norm(got - want) <= 3 * allowed


@pytest.mark.parametrize("radix", [*schedules.PRIMES, *schedules.COMPOSITES])
def test_every_butterfly_in_double_precision(radix, use_room):
    use_room(LEAST._replace(points=32, radix=32, row=4))
    assert_accurate("ifft", (radix, 50), radix, 0, "complex128")
    x = vk.ones((radix, 50), dtype="complex128")
    assert launches(vk.fft.fft, x, axis=0) == [f"fft/stockham(dft{radix})"]


@pytest.mark.parametrize(
    ("name", "n", "dtype"),
    [
        *((name, n, "complex64") for name in SIDES for n in (128, 21, 37, 74)),
        ("ifft", 1000, "complex64"),
        ("ifft", 1009, "complex64"),
        ("ifft", 1 << 14, "complex128"),
    ],
)
def test_the_devices_own_routes(name, n, dtype):
    assert_accurate(name, (5, n), n, dtype=dtype)


@pytest.mark.parametrize("name", SIDES)
@pytest.mark.parametrize("n", [128, 45, 47])
def test_long_routes_in_a_tiny_workgroup(name, n, use_room, monkeypatch):
    room = Room(128, 64, 4, 4, 16)
    use_room(room)
    monkeypatch.setattr(primitive, "MAX_CONVOLVED_BYTES", 5000)
    monkeypatch.setattr(primitive, "MAX_SPECTRUM_BYTES", 5000)
    route = route_of(n, *SIDES[name], room, 16)
    assert len(route.passes) > 1
    assert_accurate(name, (3, n, 17), n, 1, layout="reversed")
    assert_accurate(name, (3, n // 3, 17), n, 1)


def test_what_fits_is_one_launch_along_any_axis():
    x = vk.ones((21, 21), dtype="complex64")
    assert len(launches(vk.fft.fft2, x)) == 2
    assert len(launches(vk.fft.irfft, x[0], 128)) == 1


def test_a_launch_may_run_in_pieces():
    x = vk.asarray(sample((512, 1024), "complex64"))
    whole = np.asarray(vk.fft.fft(x))
    with split_launches():
        assert_same(vk.fft.fft(x), whole)


@pytest.mark.parametrize("room", [LEAST, LARGE, LEAST._replace(points=4, radix=4)])
@pytest.mark.parametrize("name", SIDES)
def test_every_length_has_a_route_that_fits(name, room):
    for n in [*range(1, 70), 1331, 2047, 4099, 6000, 11**5, 3**15, 2**24 + 1, 2**28]:
        route = route_of(n, *SIDES[name], room, 1 if n % 3 else 16)
        assert all(each.schedule.most_lines(room) for each in route.passes)
        if route.padded:
            assert sum(route.chirp[1:]) - 1 <= route.padded < 4 * n
        else:
            assert math.prod(each.length for each in route.passes) == n
            assert places_of(route)["end"] < 20_000


@pytest.mark.parametrize(
    ("name", "lines", "most"),
    [("ifft", 128, 0), ("rfft", 1, 1.02), ("rfft", 255, 1.02), ("irfft", 256, 1.02)],
)
def test_scratch_is_about_the_arrays_size_at_most(name, lines, most, monkeypatch):
    n, device, (source, target) = 1 << 22, vk.default_device(), SIDES[name]
    monkeypatch.setattr(primitive, "launch_pass", lambda *_, **__: None)
    route = route_of(n, source, target, LARGE, 1)
    x = contiguous((lines, 2), _dtypes.float32 if source is Points.REAL else _dtypes.complex64)
    params = ("route", route), ("axis", 1), ("inverse", False), ("scale", 1.0)
    table = contiguous((places_of(route)["end"],), _dtypes.complex64)
    result, *scratch = lower(primitive.FFT, device, (params, x, table), True).plan.sizes
    assert sum(scratch) <= most * result
