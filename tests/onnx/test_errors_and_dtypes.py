"""A run keeps the model's dtypes under either default, and raises its own errors."""

import threading

import numpy as np
import pytest

import vkops as vk
from tests.onnx.models import assert_near, expected, kernels, model
from tests.support import run_python, sample
from vkops.onnx import InferenceSession

X = sample((2, 4), "float32")
DENSE = model("g (float[n, 4] x) => (y) { r = Relu(x) y = MatMul(r, w) }", w=X.T)


def test_integers_that_meet_floats_bring_no_float64():
    text = """g (float[2, 4] x, int8[2, 4] n) => (y, z) {
        y = DequantizeLinear(n, scale) a = Abs(x) i = Cast<to = 7>(x) z = Pow(a, i) }"""
    data, feeds, names = model(text, scale=np.float32(0.1)), {"x": X, "n": X.astype("int8")}, []
    for rule in ("float32", "float64"):
        with vk.set_default_dtype(rule):
            session = InferenceSession(data)
            names.append(kernels(session, feeds))
            assert_near(session.run(None, feeds), expected(data, feeds))
            assert_near(map(np.asarray, vk.onnx.load(data)(**feeds)), expected(data, feeds))
    assert names[0] == names[1]


@pytest.mark.parametrize("place", [np.asarray, vk.asarray])
def test_a_float64_feed_is_told_the_way_out(place):
    session, x = InferenceSession(DENSE), place(X.astype("float64"))
    runs = [lambda x: session.run(None, {"x": x})[0], vk.onnx.load(DENSE)]
    for run in (*runs, vk.onnx.load(DENSE, inputs="r")):
        with pytest.raises(TypeError, match=r'astype\("float32"\).*set_default_dtype\("float32"\)'):
            run(x)
        assert run(X.tolist()).dtype == "float32"


def test_a_list_that_overflows_its_input_raises():
    with pytest.raises(OverflowError, match="input 'x'"):
        InferenceSession(DENSE).run(None, {"x": [[1e300, 0, 0, 0]]})


def test_without_int64_what_does_not_fit_raises():
    code = """
        from tests.onnx.models import model
        def run(body, x, kind="int64"):
            text = f"g ({kind}[n] x) => (int64[m] y) {{ {body} }}"
            data = model(text, big=[2**40], most=[2**63 - 1], zero=[0])
            return vk.onnx.InferenceSession(data).run(None, {"x": x})[0].tolist()

        assert run("y = Identity(x)", np.array([2**31 - 1, -2**31])) == [2**31 - 1, -2**31]
        assert run("m = Min(x, most) y = Slice(m, zero, big)", [3, 4]) == [3, 4]
        assert run("y = ReduceSum(x)", [2**30, 2**30, -5]) == [2**31 - 5]
        for arguments in [
            ("y = Identity(x)", np.array([2**31])),
            ("y = Identity(x)", [2**63 - 1]),
            ("y = Add(x, big)", [1]),
            ("y = Mul(x, x)", [2**16]),
            ("y = ReduceSum(x)", [2**30, 2**30]),
            ("y = Cast<to = 7>(x)", [3e9], "float"),
            ("s = Add(x, x) y = Cast<to = 7>(s)", [2**31], "uint64"),
        ]:
            with pytest.raises(OverflowError):
                run(*arguments)
    """
    run_python(code, VKOPS_DISABLE="int64")


def gather(rest="y = Identity(p)", **options):
    text = f"g (int64[1] i) => (y) {{ p = Gather(w, i) {rest} }}"
    return InferenceSession(model(text, w=np.float32([1, 2, 3])), **options)


@pytest.mark.parametrize("precision", ["float32", "float16"])
@pytest.mark.parametrize("place", [np.asarray, vk.asarray])
@pytest.mark.parametrize("rest", ["y = Neg(p)", "y = Shape(p)", "y = SequenceConstruct(p)"])
def test_a_bad_index_raises_from_its_own_run(rest, place, precision):
    session = gather(rest, precision=precision)
    for _ in range(2):
        with pytest.raises(IndexError):
            session.run(None, {"i": place([9])})
        session.run(None, {"i": place([1])})
        vk.synchronize()


@pytest.mark.parametrize("place", [np.asarray, vk.asarray])
def test_a_bad_index_raises_in_no_other_thread(place):
    session, outcomes = gather(), {1: [], 9: []}

    def serve(index):
        for _ in range(50):
            try:
                (result,) = session.run(None, {"i": place([index])})
            except IndexError:
                outcomes[index].append("raised")
            else:
                outcomes[index].append(result.item())

    threads = [threading.Thread(target=serve, args=(index,)) for index in outcomes]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert outcomes == {1: [2] * 50, 9: ["raised"] * 50}


def test_a_run_that_checks_no_index_does_not_wait():
    """A wait would raise the error that was queued before it."""
    text = "g (float[2, 4] x) => (y) { row = Gather(x, one) y = Neg(row) }"
    session, x = InferenceSession(model(text, one=np.int64(1))), vk.asarray(X)
    x[vk.asarray([9])]
    session.run(None, {"x": x})
    with pytest.raises(IndexError):
        vk.synchronize()
