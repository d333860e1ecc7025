"""Long launches run in pieces, each within a budget of work that measurements raise."""

import importlib
import pkgutil

import numpy as np
import pytest

import vkops as vk
from tests.support import launches, split_launches
from vkops import packed
from vkops._cli import checks
from vkops._core import eager
from vkops._core.plan import Plan
from vkops._core.primitive import Primitive
from vkops._kernels.elementwise.mapping import copy, layout_of
from vkops.nn import functional as F


@pytest.fixture
def handle():
    device = vk.default_device()
    yield device._handle
    device._start_budget(device._handle)


@pytest.fixture
def stated(monkeypatch):
    """The most work, and float64 work, among a call's launches. Too much raises the budget."""
    lowered, real = [], Plan.compile

    def compile_and_note(plan, results):
        lowered.extend((launch.work, launch.float64_work) for launch in plan.launches)
        return real(plan, results)

    def stated(function, x):
        lowered.clear()
        eager.forget_plans()
        function(x)
        return np.max(lowered, axis=0)

    monkeypatch.setattr(Plan, "compile", compile_and_note)
    return stated


def pieces(handle, function, *args):
    before = handle.budget()[2]
    function(*args)
    return 1 + handle.budget()[2] - before


@pytest.mark.parametrize("family", [each.name for each in pkgutil.iter_modules(checks.__path__)])
@pytest.mark.slow
def test_every_family_gives_the_same_results_when_split(family):
    module = importlib.import_module(f"{checks.__name__}.{family}")
    with np.errstate(all="ignore"):
        whole = [np.asarray(check.got) for check in module.checks()]
        with split_launches():
            for check, want in zip(module.checks(), whole, strict=True):
                assert np.asarray(check.got).tobytes() == want.tobytes(), check.name


@pytest.mark.parametrize("cores", [1, 7, 132])
@pytest.mark.parametrize(
    ("size", "limit"), [(1_300_001, 1), (3_000_017, 900_000), (70_000_000, 2e7)]
)
def test_pieces_run_each_workgroup_once(handle, size, limit, cores):
    x = vk.zeros(size, "uint8")
    handle.set_budget(limit, limit, limit, cores, 1)
    assert pieces(handle, x[::-1].__iadd__, 1) > 1
    assert (int(x.min()), int(x.max())) == (1, 1)


def test_a_fault_in_any_piece_is_reported_and_tables_reach_all():
    x = vk.arange(9, dtype="int32")
    for place in 0, -1:
        indices = np.zeros(50_000, "int32")
        indices[place] = 9
        with split_launches(), pytest.raises(IndexError):
            np.asarray(x[vk.asarray(indices)])


def test_a_profile_shows_a_split_launch_as_one():
    x = vk.ones(1 << 15, "float32")
    with split_launches():
        assert len(launches(vk.exp, x)) == 1


def test_arithmetic_is_weighted_by_its_dtype_and_its_length(handle):
    def count(function, dtype):
        x = vk.ones(1 << 18, dtype)
        handle.set_budget(1 << 21, 1 << 15, 0, 1, 1)
        return pieces(handle, function, x, x)

    assert count(vk.add, "float32") < count(vk.pow, "float32") < count(vk.pow, "float64") // 16
    assert count(vk.add, "float64") < count(vk.pow, "float64") // 16


def test_measured_times_raise_the_budget_up_to_a_ceiling(handle):
    x, y = vk.ones(1 << 18, "float32"), vk.ones(1 << 18, "float64")
    vk.exp(x), vk.exp(y), vk.synchronize()
    handle.set_budget(1 << 16, 1 << 12, 1 << 17, 1, 1)
    for array, want in (x, (1 << 17, 1 << 12)), (y, (1 << 17, 1 << 17)):
        for _ in range(20):
            vk.exp(array), vk.synchronize()
        assert handle.budget()[:2] == want


def test_only_certain_work_raises_the_budget(handle):
    y = vk.ones(1 << 18, "float64")
    vk.exp(y), vk.synchronize()
    handle.set_budget(1 << 16, 1 << 4, 1 << 17, 1, 1 / 128)
    for _ in range(20):
        vk.exp(y), vk.synchronize()
    assert handle.budget()[:2] == (1 << 17, 1 << 10)

    def vast(plan, x):
        result = copy(plan, x)
        plan.launches[-1].work, plan.launches[-1].ends_early = 1 << 40, True
        return result

    handle.set_budget(1 << 16, 1 << 16, 1 << 35, 1, 1)
    Primitive("vast", vast, infer=lambda device, x: layout_of(x), vjp=None)(y[:4])
    vk.synchronize()
    assert handle.budget()[0] == 1 << 16


def test_draws_that_take_trials_raise_the_budget_of_float64(handle):
    rng = vk.random.default_rng(0)
    rng.poisson(4, 1 << 14), vk.synchronize()
    handle.set_budget(1 << 20, 1 << 10, 1 << 20, 1, 1)
    for _ in range(5):
        rng.poisson(4, 1 << 14), vk.synchronize()
    assert handle.budget()[1] > 1 << 10


def test_a_few_rows_of_a_large_table_are_little_work(handle):
    table, rows = vk.empty((1 << 12, 1 << 10), "float32"), vk.arange(8)
    handle.set_budget(1 << 20, 1 << 20, 0, 1, 1)
    assert pieces(handle, table.__getitem__, rows) == 1


def few_cells():
    indices = np.arange(8)
    return vk.sparse.COO(np.stack([indices, indices], 1), np.ones(8, "float32"), (8, 2048))


SKIPPING = {
    "sparse product": lambda x: few_cells() @ x,
    "convolution": lambda x: F.conv2d(x[None, None], vk.ones((1, 1, 2, 2), x.dtype), stride=256),
    "tiled convolution": lambda x: F.conv2d(
        x.reshape(1, 16, 512, 512), vk.ones((32, 16, 1, 1), x.dtype), stride=128
    ),
    "pooling": lambda x: F.max_pool2d(x[None, None], 2, stride=256),
    "thumbnail": lambda x: F.interpolate(x[None, None], size=(8, 8)),
}


@pytest.mark.parametrize("name", SKIPPING)
def test_cells_that_a_kernel_skips_are_no_work(stated, name):
    x = vk.empty((2048, 2048), "float32")
    assert 0 < stated(SKIPPING[name], x)[0] < x.nbytes / 16


def test_only_arithmetic_on_doubles_is_float64_work(stated):
    x = vk.ones(1 << 12, "float32")
    for function in (
        lambda x: vk.random.default_rng(0).random(x.shape, "float64"),
        vk.jit(lambda x: (vk.sin(x) ** x).astype("float64")),
        vk.jit(lambda x: (vk.sin(vk.tan(x)) ** x**x).sum(dtype="float64")),
    ):
        work, float64_work = stated(function, x)
        assert 0 < float64_work <= work / 8


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_packed_op_is_as_much_work_as_the_dense_one(stated, dtype):
    x = vk.ones((64, 64), dtype)
    texels = packed.pack(x)
    dense = stated(lambda x: vk.logaddexp(x, x), x)
    assert stated(lambda p: packed.binary(vk.logaddexp, p, p), texels) == pytest.approx(dense, 0.1)


class Lowered(Exception):
    pass


# Each with the least work that it can be: a byte for each cell read, or for 8 multiply-adds.
LONG = {
    # One read of a cell serves 32 windows.
    "median": (lambda x: vk.ndimage.median_filter(x, 31), (4096, 4096), 31**2 / 32),
    "correlate": (lambda x: vk.ndimage.correlate(x, np.ones((101, 101))), (4096, 4096), 101**2 / 8),
    "attention": (lambda x: F.scaled_dot_product_attention(x, x, x), (16, 16384, 64), 16384 / 4),
    "matmul": (lambda x: x @ x, (6400, 6400), 6400 / 8),
}


@pytest.mark.parametrize("name", LONG)
def test_long_launches_state_their_work(monkeypatch, name):
    function, shape, each = LONG[name]
    x, real = vk.empty(shape, "float32"), Plan.compile

    def compile_if_short(plan, results):
        if (work := sum(launch.work for launch in plan.launches)) >= each * x.size:
            raise Lowered(work)
        return real(plan, results)

    monkeypatch.setattr(Plan, "compile", compile_if_short)
    with pytest.raises(Lowered):
        function(x)
