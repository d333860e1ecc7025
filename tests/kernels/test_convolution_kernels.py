"""Each convolution kernel and way of loading, forward and backward, against exact sums."""

import dataclasses

import numpy as np
import pytest

import vkops as vk
from tests.nn.convolution_reference import FIRST, LAST, Convolution, laid_out, whole
from tests.support import assert_same, launches, split_launches
from vkops._core.plan import Plan
from vkops._kernels.convolution import direct
from vkops._kernels.convolution.primitive import CONVOLUTION, TRANSPOSED
from vkops._kernels.matmul import tiles
from vkops._kernels.window.geometry import slide
from vkops._layout import contiguous


@pytest.fixture
def use_splits(monkeypatch):
    """Makes every product take the smallest tile, and splits of about this length."""

    def choose(split_depth):
        def choose_tile(device, choices, *sizes):
            tile = min(choices, key=lambda each: (each.rows + each.columns, each.depth))
            return tile, -(-split_depth // tile.depth) * tile.depth

        monkeypatch.setattr(tiles, "choose_tile", choose_tile)

    return choose


@pytest.mark.parametrize(
    ("conv", "layouts"),
    [
        (Convolution((2, 32, 7, 6), (48, 32, 3, 3), stride=2, padding=1), (FIRST,) * 3),
        (Convolution((3, 24, 4, 4), (40, 24, 1, 1)), (FIRST,) * 3),
        (Convolution((2, 16, 5, 5), (16, 16, 1, 1), stride=2), (LAST,) * 3),
        (
            Convolution((2, 24, 11, 7), (12, 12, 4, 2), (4, 3), [(3, 1), 2], (2, 2), groups=2),
            (LAST, FIRST, LAST),
        ),
        (
            Convolution((2, 6, 4, 5, 6), (14, 3, 2, 3, 2), (1, 2, 1), (1, 0, 1), (2, 1, 1), 2),
            ("stepped", "reversed", "transposed"),
        ),
    ],
    ids=["uneven phases", "pointwise", "empty phases", "dilated groups", "3-d views"],
)
def test_tiles(use_splits, conv, layouts):
    use_splits(tiles.MAX_SPLIT_DEPTH)
    conv.check(layouts=layouts)


def test_a_split_sum_takes_its_bias_once(use_splits):
    use_splits(16)
    conv = Convolution((2, 32, 7, 6), (48, 32, 3, 3), stride=2, padding=1)
    conv.check()
    x, w, g, bias = (whole(shape) for shape in (conv.x, conv.w, conv.y, 32))
    arrays = laid_out(g, FIRST), laid_out(w, FIRST), vk.asarray(bias)
    want = conv.expected(x, w, g)[1] + bias[:, None, None]
    assert_same(conv.transposed(*arrays), want.astype("float32"), zero_signs=False)
    assert "gemv" in launches(conv.transposed, *arrays)[-1]


@pytest.mark.parametrize(
    ("conv", "layout"),
    [
        (Convolution((2, 3, 19, 9), (3, 1, 3, 3), padding=1, groups=3), FIRST),
        (Convolution((2, 8, 13, 11), (8, 1, 3, 3), stride=2, padding=1, groups=8), LAST),
        (Convolution((1, 4, 3, 9, 8), (6, 2, 2, 5, 4), (1, 1, 2), 2, (1, 2, 1), 2), LAST),
    ],
    ids=["depthwise", "strided lanes", "thin groups in 3-d"],
)
def test_direct_blocks(monkeypatch, conv, layout):
    device = vk.default_device()
    monkeypatch.setattr(device, "_profile", dataclasses.replace(device._profile, cores=2))
    monkeypatch.setattr(direct, "CORE_INVOCATIONS", 1)
    monkeypatch.setattr(direct, "REARRANGED_SIZE", 1)
    conv.check(layouts=(layout, FIRST, layout))


def test_a_block_that_overhangs_adds_nothing_to_an_infinite_sum(monkeypatch):
    monkeypatch.setattr(direct, "CORE_INVOCATIONS", 0)
    monkeypatch.setattr(direct, "MAX_BLOCKS", 4)
    conv = Convolution((2, 3, 19, 9), (3, 1, 3, 3), padding=1, groups=3)
    x, w = np.ones(conv.x, "float32"), vk.ones(conv.w, "float32").requires_grad_()
    x[0, 0, -1, 4] = np.inf
    conv(x, w).backward(vk.ones(conv.y))
    assert_same(w.grad, conv.expected(x, np.ones(conv.w), np.ones(conv.y))[2].astype("float32"))


@pytest.mark.parametrize(
    "conv",
    [
        Convolution((3, 24, 4, 4), (40, 24, 1, 1)),
        Convolution((2, 3, 40, 9), (3, 1, 3, 3), padding=1, groups=3),
    ],
    ids=["tiled", "direct"],
)
def test_grids_are_folded_and_long_launches_split(use_splits, monkeypatch, conv):
    use_splits(tiles.MAX_SPLIT_DEPTH)
    monkeypatch.setattr("vkops._runtime.launch.MAX_GROUPS", 2)
    conv.check()
    with split_launches():
        conv.check()


def test_a_convolution_and_its_transpose_at_stride_1_share_a_pipeline(use_splits):
    use_splits(tiles.MAX_SPLIT_DEPTH)

    def pipeline(primitive):
        plan, slides = Plan(vk.default_device(), 2), (slide("test", 12, 3, 1, 1, (1, 1)),) * 2
        x, w = (
            contiguous(shape, vk.dtype("float32")) for shape in [(2, 32, 12, 12), (32, 32, 3, 3)]
        )
        primitive.lower(plan, x, w._replace(slot=1), slides=slides, groups=1, last=False)
        return plan.launches[-1].pipeline

    first = pipeline(CONVOLUTION)
    assert first.name.startswith("convolution/tiled")
    assert first is pipeline(TRANSPOSED)


def test_float64_tiles():
    Convolution((2, 5, 21), (7, 5, 3), stride=2, padding=2).check("float64")


class TestFloat16:
    """These run on cooperative matrices where there are any, as under `make vendors`."""

    @pytest.mark.parametrize(
        ("conv", "layout"),
        [
            (Convolution((2, 32, 7, 6), (64, 32, 3, 1), stride=2, padding=1), LAST),
            (Convolution((2, 5, 7, 6), (9, 5, 3, 2), padding=1), FIRST),
        ],
        ids=["wide loads", "gathers"],
    )
    def test_tiles(self, use_splits, conv, layout):
        use_splits(64)
        conv.check("float16", (layout,) * 3)
