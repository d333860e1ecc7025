"""Each matmul kernel, tile and way of loading. Whole numbers make the right answer exact."""

import argparse

import numpy as np
import pytest

import vkops as vk
from tests.support import (
    DTYPES,
    assert_close,
    assert_same,
    on_device,
    sample,
    split_launches,
)
from vkops._cli import info
from vkops._core.expression import call, cast
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._dtypes import NARROW
from vkops._kernels.matmul import kernels, tiles
from vkops._kernels.matmul import primitive as lowering
from vkops._kernels.matmul.primitive import MATMUL, MATMUL_PREFIX, matmul
from vkops._layout import contiguous
from vkops.nn.functional import linear

SMALL_TILE = tiles.Tile(32, 32, 8, (4, 4))
C, T = "contiguous", "transposed"


def whole(shape, dtype="float32", seed=0):
    if np.dtype(dtype).kind == "b":
        return np.random.default_rng(seed).random(shape) < 0.15
    values = sample(shape, dtype, seed)
    return values if values.dtype.kind in "iu" else np.round(values)


def kernels_of(plan):
    return [x.pipeline.name.split("(")[0].split("/")[1] for x in plan.launches]


def run(*operands, epilogue=None):
    """The product of the first two operands, planned afresh, and the kernels that it launched."""
    launched = []

    def lower(plan, a, b, *others):
        result = matmul(plan, a, b, epilogue and (lambda value: epilogue(value, *others)))
        launched.extend(kernels_of(plan))
        return result

    def infer(device, a, b, *others):
        product = MATMUL.infer(device, a, b)
        return fresh(product.shape, epilogue(product, *others).dtype) if epilogue else product

    return Primitive("matmul", lower, infer=infer, vjp=None)(*operands), launched


def check(left, right, dtype="float32", layouts=(C, C)):
    a, b = whole(left, dtype), whole(right, dtype, 1)
    got, launched = run(*map(on_device, (a, b), layouts))
    assert_same(got, expected(a, b), zero_signs=False)
    return launched


def expected(a, b):
    return (a.astype("f4") @ b.astype("f4")).astype(a.dtype) if a.dtype in NARROW else a @ b


def check_prefixes(left, right, dtype="float32", layouts=(C, C)):
    """One plan serves every depth, and nothing past the depth reaches the result."""
    launched = []

    def lower(plan, *operands):
        result = MATMUL_PREFIX.lower(plan, *operands)
        launched.extend(kernels_of(plan))
        return result

    primitive = Primitive("matmul", lower, infer=MATMUL_PREFIX.infer, vjp=None)
    for depth in (0, 1, 6, 19, 32, left[-1] - 1, left[-1], 2**32 - 1):
        a, b = whole(left, dtype), whole(right, dtype, 1)
        want = expected(a[..., :depth], b[..., :depth, :])
        a[..., depth:], b[..., depth:, :] = np.nan, np.inf
        got = primitive(*map(on_device, (a, b), layouts), np.uint32(depth))
        assert_same(got, want, zero_signs=False)
    return launched


@pytest.fixture
def use(monkeypatch):
    """Makes every product take gemv, or a given tile and split."""

    def choose(tile, split_depth=tiles.MAX_SPLIT_DEPTH):
        monkeypatch.setattr(kernels, "_suits_gemv", lambda _, p: tile == "gemv" or p.a is None)
        monkeypatch.setattr(tiles, "choose_tile", lambda *_: (tile, split_depth))

    return choose


@pytest.fixture
def plain(monkeypatch):
    monkeypatch.setattr(tiles, "cooperative_support", lambda device, dtype: None)


@pytest.mark.parametrize("dtype", sorted({*DTYPES, "bfloat16"}))
def test_gemv_in_every_dtype(use, dtype):
    use("gemv")
    assert check((3, 36), (36, 8), dtype) == ["gemv"]


@pytest.mark.parametrize(
    "dtype", ["bool", "int16", "int64", "float16", "bfloat16", "float64", "complex64", "complex128"]
)
def test_tiles_in_every_kind_of_sum(use, plain, dtype):
    use(SMALL_TILE)
    assert check((35, 20), (20, 44), dtype) == ["tiled"]


@pytest.mark.parametrize(
    "tile", tiles.candidates(vk.default_device(), np.dtype("float32")).values(), ids=str
)
def test_every_tile(use, tile):
    use(tile)
    check((tile.rows + 5, 52), (52, tile.columns + 12))


@pytest.mark.parametrize("layouts", [(C, C), (T, T)])
def test_the_large_tile_of_doubles(use, layouts):
    tile = tiles.plain_tiles(vk.default_device(), np.dtype("float64"))[0]
    use(tile)
    check((tile.rows + 5, 21), (21, tile.columns + 13), "float64", layouts)


@pytest.mark.parametrize(
    ("left", "right", "dtype", "layouts", "kernel"),
    [
        ((20,), (20, 16), "float64", (C, C), "reduce"),
        ((1, 20), (20, 17), "float32", ("stepped", C), "reduce"),
        ((18, 20), (20, 1), "float32", (T, C), "reduce"),
        ((20,), (20, 16), "float32", (C, C), "gemv"),
        ((16, 20), (20,), "float64", (C, C), "gemv"),
    ],
)
def test_a_large_gemv_across_lines_is_a_reduction_unless_its_loads_are_wide(
    monkeypatch, left, right, dtype, layouts, kernel
):
    monkeypatch.setattr(lowering, "LONG_SIDE", 16)
    assert check(left, right, dtype, layouts) == [kernel]
    a, b = whole(left, dtype), whole(right, dtype, 1)
    got, _ = run(*map(on_device, (a, b), layouts), epilogue=lambda x: call("add", x, x))
    assert_same(got, 2 * (a @ b), zero_signs=False)


def test_a_tiny_matrix_transforms_many_points_without_tiles():
    points = kernels.SMALL_WORK * vk.default_device()._profile.cores // 8
    assert check((points, 3), (3, 3)) == check((4, 4), (4, points)) == ["gemv"]


@pytest.mark.parametrize(
    ("left", "right", "layouts"),
    [
        ((292, 20), (20, 68), (T, T)),
        ((33, 19), (19, 35), (C, T)),
        ((33, 19), (19, 35), (T, C)),
        ((36, 20), (20, 36), ("offset", "stepped")),
        ((3, 36, 20), (3, 20, 36), (C, C)),
        ((2, 1, 36, 20), (3, 20, 36), (C, C)),
        ((3, 5, 20), (20, 36), (C, C)),
    ],
)
def test_tiles_read_views_in_place(use, left, right, layouts):
    use(SMALL_TILE)
    assert check(left, right, layouts=layouts) == ["tiled"]


@pytest.mark.parametrize(
    ("left", "right", "layouts"),
    [
        ((37, 520), (520,), (C, C)),
        ((37, 521), (521,), (C, "stepped")),
        ((36, 521), (521,), (T, C)),
        ((521,), (521, 37), (C, C)),
        ((300, 3, 3), (300, 3, 3), (C, T)),
        ((50, 1, 70), (50, 70, 1), (T, T)),
        ((2, 1, 4, 8), (3, 8, 4), (C, C)),
    ],
)
def test_thin_products_are_one_launch_of_gemv(left, right, layouts):
    assert check(left, right, layouts=layouts) == ["gemv"]


def test_reversed_and_broadcast_operands():
    check((5, 7), (7, 3), layouts=("reversed", "reversed"))
    row, column = whole((1, 8)), whole((8, 1), "int8")
    got, _ = run(vk.broadcast_to(row, (4, 8)), vk.broadcast_to(column, (2, 8, 4)))
    assert_same(got, np.broadcast_to(row @ column, (2, 4, 4)))
    got, _ = run(vk.broadcast_to(row.T, (8, 8)), vk.broadcast_to(row, (8, 8)))
    assert_same(got, 8 * row.T * row, zero_signs=False)


def test_few_results_split_a_long_inner_axis():
    assert check((32, 70_004), (70_004, 32)) == ["tiled", "gemv"]
    assert check((600_001,), (600_001,), "int32") == ["gemv", "gemv"]


def test_depths_with_one_size_of_team_share_the_pipeline_of_gemv():
    def pipeline_for(depth):
        plan, float32 = Plan(vk.default_device(), 2), np.dtype("float32")
        matmul(plan, contiguous((5, depth), float32), contiguous((depth,), float32))
        (launch,) = plan.launches
        return launch.pipeline

    assert pipeline_for(520) is pipeline_for(768) is pipeline_for(1024)


def test_batches_of_split_products(use):
    use(SMALL_TILE, split_depth=16)
    assert check((2, 1, 36, 44), (3, 44, 36)) == ["tiled", "gemv"]


def test_the_longest_span_is_summed_whole(use):
    use(SMALL_TILE)
    assert check((4, tiles.MAX_SPLIT_DEPTH), (tiles.MAX_SPLIT_DEPTH, 4)) == ["tiled"]


@pytest.mark.parametrize("kernel", ["gemv", SMALL_TILE], ids=str)
def test_grids_are_folded_and_long_launches_split(use, monkeypatch, kernel):
    use(kernel)
    monkeypatch.setattr("vkops._runtime.launch.MAX_GROUPS", 2)
    check((160, 20), (20, 96))
    with split_launches():
        check((160, 20), (20, 96))


@pytest.mark.parametrize("kernel", ["gemv", SMALL_TILE], ids=str)
def test_float32_keeps_every_bit_and_special_values_stay_in_their_lines(use, kernel):
    use(kernel)
    a = sample((36, 20), "float32")
    assert_same(run(on_device(a), vk.eye(20, dtype="float32"))[0], a)
    a, b = np.ones((36, 20), "float32"), np.ones((20, 36), "float32")
    a[1, 0], b[19, 35] = np.nan, np.inf
    want = np.full((36, 36), 20, "float32")
    want[:, 35], want[1] = np.inf, np.nan
    assert_same(run(on_device(a), on_device(b))[0], want)


def test_a_long_dot_product_stays_accurate():
    a = np.full(3_000_000, 0.1, "float32")
    assert_close(vk.matmul(a, a), np.float32(a.astype("f8") @ a.astype("f8")), rtol=1e-5)


@pytest.mark.parametrize(
    ("kernel", "split_depth", "left", "right", "layouts", "launches"),
    [
        ("gemv", 0, (2, 1, 72), (2, 72, 5), (C, C), ["gemv"]),
        ("gemv", 0, (3, 72), (72, 8), (C, C), ["gemv"]),
        ("gemv", 0, (3, 72), (72, 5), (C, T), ["gemv"]),
        (SMALL_TILE, 128, (36, 72), (72, 36), (C, T), ["tiled"]),
        (SMALL_TILE, 16, (2, 36, 72), (2, 72, 36), (C, C), ["tiled", "gemv"]),
    ],
)
def test_a_prefix_of_the_inner_axis(use, kernel, split_depth, left, right, layouts, launches):
    use(kernel, split_depth)
    assert check_prefixes(left, right, layouts=layouts) == launches


def test_the_length_of_a_prefix_is_a_uint32():
    with pytest.raises(TypeError, match="must be a uint32 scalar"):
        MATMUL_PREFIX(vk.ones((2, 3)), vk.ones((3, 2)), np.float32(2))


def affine(value, bias, residual, scale):
    biased = call("maximum", call("add", value, bias), value.dtype.type(0))
    return call("add", call("multiply", biased, scale), cast(residual, value.dtype))


@pytest.mark.parametrize(
    ("kernel", "split_depth", "left", "right", "bias", "launches"),
    [
        ("gemv", 0, (5, 12), (12, 8), (8,), ["gemv"]),
        ("gemv", 0, (3, 5, 12), (12,), (3, 1), ["gemv"]),
        (SMALL_TILE, 64, (2, 17, 20), (20, 36), (17, 36), ["tiled"]),
        (SMALL_TILE, 64, (2, 33, 20), (2, 20, 35), (2, 33, 1), ["tiled"]),
        (SMALL_TILE, 8, (2, 36, 20), (2, 20, 36), (36,), ["tiled", "gemv"]),
        ("gemv", 0, (2, 3, 5, 12), (2, 3, 12, 8), (3, 1, 8), ["map", "gemv"]),
        ("gemv", 0, (5, 0), (0, 8), (8,), ["map", "map"]),
    ],
)
def test_an_epilogue_adds_no_launch(use, kernel, split_depth, left, right, bias, launches):
    use(kernel, split_depth)
    a, b, bias = whole(left), whole(right, seed=1), whole(bias, seed=2)
    residual = whole((a @ b).shape, "int8", 3)
    operands = *map(on_device, (a, b, bias)), on_device(residual, "reversed"), np.float32(0.5)
    got, launched = run(*operands, epilogue=affine)
    assert_same(got, np.maximum(a @ b + bias, 0) * np.float32(0.5) + residual, zero_signs=False)
    assert launched == launches


@pytest.mark.parametrize(("dtype", "launches"), [("bool", ["gemv"]), ("int64", ["gemv", "map"])])
def test_an_epilogue_may_change_the_dtype(dtype, launches):
    a, b = whole((5, 12)), whole((12, 8), seed=1)
    got, launched = run(on_device(a), on_device(b), epilogue=lambda x: cast(x, np.dtype(dtype)))
    assert_same(got, (a @ b).astype(dtype))
    assert launched == launches


def kernel_and_tiles(dtype):
    device = vk.default_device()
    if tiles.cooperative_support(device, dtype):
        named = tiles.candidates(device, dtype).items()
        choices = [tile for name, tile in named if name.startswith("cooperative")]
        return "cooperative", sorted(choices, reverse=True)
    return "tiled", (SMALL_TILE,)


class TestFloat16:
    """These run on cooperative matrices where there are any, as under `make vendors`."""

    kernel, choices = kernel_and_tiles(np.dtype(vk.float16))

    @pytest.mark.parametrize("tile", choices, ids=str)
    def test_every_tile(self, use, tile):
        use(tile)
        assert check((tile.rows + 5, 104), (104, tile.columns + 24), "float16") == [self.kernel]

    @pytest.mark.parametrize(
        ("left", "right", "layouts"),
        [
            ((40, 72), (72, 48), (T, T)),
            ((2, 33, 45), (2, 45, 35), (C, C)),
            ((33, 45), (45, 35), (T, "stepped")),
        ],
    )
    def test_views_are_read_in_place(self, use, left, right, layouts):
        use(self.choices[-1])
        assert check(left, right, "float16", layouts) == [self.kernel]

    @pytest.mark.parametrize("split_depth", [1024, 8192])
    def test_sums_are_float32(self, use, split_depth):
        use(self.choices[-1], split_depth)
        # Running sums pass float16's largest value, and then cancel.
        a = np.repeat(np.array([[64, 1, -64]] * 8, "float16"), 2048, axis=1)
        got, _ = run(on_device(a), vk.ones((3 * 2048, 8), dtype="float16"))
        assert_same(got, np.full((8, 8), 2048, "float16"))

    def test_an_epilogue_sees_the_rounded_product(self, use):
        use(self.choices[-1])
        a, b = 16 * whole((40, 48), "float16") + 1, whole((48, 40), "float16", 1)
        bias = whole(40, "float16", 2)
        got, launched = run(*map(on_device, (a, b, bias)), epilogue=lambda *x: call("add", *x))
        want = np.matmul(a, b, dtype="float32").astype("float16")
        assert abs(want).max() > 2048
        assert_same(got, want + bias, zero_signs=False)
        assert launched == [self.kernel]

    @pytest.mark.parametrize("depth", [72, 45])
    def test_a_prefix_of_the_inner_axis(self, use, depth):
        use(self.choices[-1])
        assert check_prefixes((40, depth), (depth, 48), "float16", (C, T)) == [self.kernel]

    def test_info_names_the_path(self, capsys):
        path = "cooperative matrix (" if self.kernel == "cooperative" else "plain tiles"
        # Another process would not have this one's build of the shaders.
        info.run(argparse.Namespace())
        assert f" float16 matmul:     {path}" in capsys.readouterr().out


class TestBfloat16:
    """These run on cooperative matrices where the device and the build have them for bfloat16."""

    kernel, choices = kernel_and_tiles(np.dtype(vk.bfloat16))

    @pytest.mark.parametrize("tile", choices, ids=str)
    def test_every_tile(self, use, tile):
        use(tile)
        assert check((tile.rows + 5, 104), (104, tile.columns + 24), "bfloat16") == [self.kernel]

    def test_gathered_loads(self, use):
        use(self.choices[-1])
        assert check((33, 45), (45, 35), "bfloat16", (T, "stepped")) == [self.kernel]

    def test_sums_have_the_range_and_the_digits_of_float32(self, use):
        use(self.choices[-1], 1024)
        a = np.repeat(np.array([[2.0**70, 2.0**64, -(2.0**70)]] * 8, "bfloat16"), 2048, axis=1)
        got, _ = run(on_device(a), vk.ones((3 * 2048, 8), dtype="bfloat16"))
        assert_same(got, np.full((8, 8), 2.0**75, "bfloat16"))

    def test_a_linear_layer_and_its_gradients(self):
        x, w, g = (
            whole(shape, "bfloat16", i) for i, shape in enumerate([(5, 12), (8, 12), (5, 8)])
        )
        bias = whole(8, "bfloat16", 3)
        leaves = [on_device(each).requires_grad_() for each in (x, w, bias)]
        y = linear(*leaves)
        y.backward(g)
        wanted = expected(g, w), expected(g.T, x), g.astype("f4").sum(0).astype("bfloat16")
        assert_same(y.detach(), expected(x, w.T) + bias, zero_signs=False)
        for leaf, want in zip(leaves, wanted, strict=True):
            assert_same(leaf.grad, want, zero_signs=False)
