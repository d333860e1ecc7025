"""The tiles that each GPU is given, and the results of kernels that are short of registers."""

import dataclasses

import numpy as np
import pytest
from scipy import ndimage as scipy_ndimage

import vkops as vk
from tests.runtime.adapters import ADAPTERS, Described
from tests.support import assert_same, sample
from vkops import morphology, ndimage
from vkops._kernels.layers import attention
from vkops._kernels.matmul import tiles
from vkops._kernels.matmul.epilogue import BUILDS
from vkops._layout import contiguous
from vkops.nn.functional import conv2d

FLOAT32, UINT32, FLOAT16 = map(np.dtype, ("float32", "uint32", "float16"))


@pytest.fixture
def every_build(monkeypatch):
    """Described devices choose as they would with a release's shaders."""
    monkeypatch.setattr(tiles, "is_built", lambda name: True)


def changed(name, **fields):
    device = Described(name)
    device._profile = dataclasses.replace(device._profile, **fields)
    return device


def for_a_large_product(device, choices):
    return tiles.choose_tile(device, choices, FLOAT32, 1, 4096, 4096, 4096)[0]


def attention_tiles(device, features):
    x = contiguous((1024, features), FLOAT32)
    return attention._fitting_tiles(device, x, x)


def test_a_workgroup_sums_fewer_emulated_products():
    def split_depth(float64):
        device, dtype = changed("H200", float64=float64), np.dtype("float64")
        choices = tiles.plain_tiles(device, dtype)
        return tiles.choose_tile(device, choices, dtype, 1, 8192, 8192, 32768)[1]

    assert split_depth("emulated") == 4096 < split_depth("native")


def test_nvidia_has_every_usual_tile_and_no_lean_one(every_build):
    device = Described("H200")
    for sums in BUILDS:
        usual = (tiles.ROOMY_TILE, *tiles.TILES) if sums.itemsize == 4 else tiles.WIDE_TILES
        assert tiles.plain_tiles(device, sums) == (tiles.DOUBLE_TILES if sums == "f8" else usual)
    support = tiles.cooperative_support(device, FLOAT16)
    for choices, core, among in [
        (tiles.plain_tiles, FLOAT32, tiles.CONVOLUTION_TILES),
        (tiles.cooperative_tiles, support, tiles.CONVOLUTION_COOPERATIVE_TILES),
    ]:
        assert list(choices(device, core, among)) == [tile for tile in among if not tile.lean]
    assert attention_tiles(device, 64) == list(attention.TILES)
    assert attention_tiles(device, 128) == list(attention.TILES[1:])


@pytest.mark.parametrize(
    ("name", "floats", "integers"),
    [
        ("H200", (8, 16), (8, 16)),
        ("Navi 21", (8, 8), (8, 8)),
        ("Polaris", (8, 8), (8, 4)),
        ("Apple M1", (8, 8), (8, 4)),
        ("Tiger Lake", (8, 4), (4, 4)),
        ("Arc A770", (8, 4), (4, 4)),
    ],
)
def test_the_sums_of_an_invocation_go_by_the_registers(name, floats, integers):
    device = Described(name)
    for sums, part in (FLOAT32, floats), (UINT32, integers):
        assert for_a_large_product(device, tiles.plain_tiles(device, sums)).part == part


@pytest.mark.parametrize("name", ADAPTERS)
def test_every_device_has_tiles_and_matrices_only_where_they_pay(name, every_build):
    device = Described(name)
    assert all(tiles.plain_tiles(device, sums) for sums in BUILDS)
    assert all(attention_tiles(device, features) for features in (4, 64, 128))
    pay = device._profile.matrices_pay
    assert (tiles.cooperative_support(device, FLOAT16) is not None) == pay
    assert any("cooperative" in each for each in tiles.candidates(device, FLOAT16)) == pay


def test_lunar_lake_takes_small_blocks_of_fragments_in_narrow_subgroups(every_build):
    device = Described("Lunar Lake")
    support = tiles.cooperative_support(device, FLOAT16)
    assert support.subgroup_size == 16
    assert {tile.part for tile in tiles.cooperative_tiles(device, support)} == {(16, 16)}
    assert "cooperative 128x128x32/64x64" not in tiles.candidates(device, FLOAT16)


@pytest.mark.parametrize("name", ["Polaris", "Tiger Lake"])
def test_attention_shares_its_keys_among_more_invocations(name):
    assert min(tile.threads for tile in attention_tiles(Described(name), 128)) >= 256


@pytest.mark.parametrize("name", ["H200", "Tiger Lake"])
def test_a_measured_speed_makes_any_candidate_the_choice(name):
    found = tiles.candidates(Described(name), FLOAT32)
    assert "float32 128x128x16/8x8" in found
    for label, tile in found.items():
        device = changed(name, tile_speeds={label: 100.0})
        chosen = for_a_large_product(device, tiles.plain_tiles(device, FLOAT32))
        assert chosen == tile._replace(speed=100.0)
        assert tiles.plain_tiles(device, UINT32) == tiles.plain_tiles(Described(name), UINT32)


def test_measured_speeds_decide_whether_matrices_pay(every_build):
    plain, cooperative = "float32 128x128x16/8x8", "cooperative 128x128x32/64x64"
    wrong = changed("H200", matrices_pay=False, registers=32)
    assert tiles.cooperative_support(wrong, FLOAT16) is None
    assert tiles.candidates(wrong, FLOAT16) == tiles.candidates(Described("H200"), FLOAT16)
    faster = changed("H200", matrices_pay=False, tile_speeds={plain: 0.7, cooperative: 4})
    assert tiles.cooperative_support(faster, FLOAT16)
    slower = changed("H200", tile_speeds={plain: 0.7, cooperative: 0.5})
    assert tiles.cooperative_support(slower, FLOAT16) is None


class TestShortOfRegisters:
    """The device at hand, with the budget of Intel's GPUs."""

    @pytest.fixture(autouse=True)
    def short(self, monkeypatch):
        device, registers = vk.default_device(), Described("Tiger Lake")._profile.registers
        lean = dataclasses.replace(device._profile, registers=registers)
        monkeypatch.setattr(device, "_profile", lean)

    def test_sorts(self):
        x = sample(20_001, "int16")
        assert_same(vk.sort(x), np.sort(x))
        assert_same(vk.argsort(x), np.argsort(x, kind="stable"))

    @pytest.mark.parametrize("taps", [3, 7])
    def test_dilation(self, taps):
        x, structure = sample((1, 64, 64, 32), "float32"), sample((taps, taps, 32), "float32", 1)
        windows = np.lib.stride_tricks.sliding_window_view(x, (taps, taps), (1, 2))
        want = (windows + np.moveaxis(structure, 2, 0)).max((-2, -1))
        assert_same(morphology.dilation2d(x, structure, padding="valid"), want)

    def test_a_box_filter(self):
        x = sample((512, 512), "uint8")
        want = scipy_ndimage.maximum_filter1d(x, 31, axis=0)
        assert_same(ndimage.maximum_filter1d(x, 31, axis=0), want)

    @pytest.mark.parametrize("groups", [1, 32])
    def test_a_convolution_with_channels_last(self, groups):
        x, w = (
            np.round(sample(shape, "float32"))
            for shape in ((2, 30, 30, 32), (32, 32 // groups, 3, 3))
        )
        patches = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (1, 2))
        spelled = "nhwcij,ocij->nohw" if groups == 1 else "nhwoij,ocij->nohw"
        got = conv2d(vk.moveaxis(vk.asarray(x), -1, 1), vk.asarray(w), groups=groups)
        assert_same(got, np.einsum(spelled, patches, w), zero_signs=False)
