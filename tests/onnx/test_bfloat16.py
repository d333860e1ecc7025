"""Models that hold bfloat16, and mixed precision in it."""

import numpy as np
import onnx
import pytest

import vkops as vk
from tests.onnx.models import assert_near, expected, model
from tests.onnx.test_float16 import NORMS, X, graph
from vkops.onnx import InferenceSession, load

NARROW = X.astype(vk.bfloat16)
ROUNDED = NARROW.astype("float32")


@pytest.mark.parametrize("raw", [False, True])
def test_weights_feeds_casts_and_outputs(raw):
    text = """g (bfloat16[2, 8] x, float[2, 8] f) => (bfloat16[2, 8] y, float[2, 8] z) {
        c = Cast<to = 16>(f) y = Mul(c, w) z = Cast<to = 1>(x) }"""
    proto = onnx.load_from_string(model(text, w=np.float32([0])))
    weight = onnx.TensorProto(name="w", data_type=onnx.TensorProto.BFLOAT16, dims=[1])
    weight.MergeFrom(
        onnx.TensorProto(**{"raw_data": b"\0\xc0"} if raw else {"int32_data": [0xC000]})
    )
    proto.graph.initializer[0].CopyFrom(weight)
    session = InferenceSession(proto.SerializeToString())
    assert session.get_inputs()[0].type == "tensor(bfloat16)"
    for x in (NARROW, vk.asarray(NARROW), X.tolist()):
        y, z = session.run(None, {"x": x, "f": X})
        assert (y.dtype, z.dtype) == (vk.bfloat16, vk.float32)
        assert (y.tolist(), z.tolist()) == ((-2 * ROUNDED).tolist(), ROUNDED.tolist())
    with pytest.raises(TypeError, match="must be bfloat16, but is float16"):
        session.run(None, {"x": X.astype("float16"), "f": X})


def test_products_are_narrow_and_have_the_range_of_float32():
    session = InferenceSession(graph("y = MatMul(x, eye)"), precision="bfloat16")
    for scale in (1, 2.0**100, 2.0**-100):
        assert_near(session.run(None, {"x": X * scale}), [ROUNDED * scale], 0)
    assert_near(session.run(None, {"x": NARROW}), [ROUNDED], 0)


def test_norms_and_positions_keep_their_digits():
    data, feeds = graph(f"h = Identity(x) {NORMS['layer']}"), {"x": X + np.float32(1000)}
    assert_near(
        InferenceSession(data, precision="bfloat16").run(None, feeds), expected(data, feeds), 2**-7
    )
    data = model(
        "g (int64[1, 1] at) => (y) { p = Cast<to = 1>(at) a = MatMul(p, r) y = Sin(a) }",
        r=np.float32([[1, 0.1]]),
    )
    feeds = {"at": np.array([[259]])}
    assert_near(
        InferenceSession(data, precision="bfloat16").run(None, feeds), expected(data, feeds), 1e-5
    )


@pytest.mark.parametrize(
    ("own", "precision"), [(16, "float16"), (10, "bfloat16"), (16, "bfloat16")]
)
def test_a_narrow_float_of_the_model_meets_the_other(own, precision):
    body = f"""c = Cast<to = {own}>(x) w = Cast<to = {own}>(eye) r = Relu(c) p = MatMul(r, w)
        b = BitCast<to = 5>(p) n = BitCast<to = {own}>(b) y = Cast<to = 1>(n)"""
    session = InferenceSession(graph(body, 26), precision=precision)
    assert_near(session.run(None, {"x": ROUNDED}), [np.maximum(ROUNDED, 0)], 0)


def test_a_module_moves_to_bfloat16_and_trains():
    module = load(graph("y = MatMul(x, eye)")).to("bfloat16")
    y = module(vk.asarray(NARROW))
    assert (y.dtype, y.tolist()) == (vk.bfloat16, ROUNDED.tolist())
    y.sum().backward()
    assert module.eye.grad.dtype == vk.bfloat16
    assert module.eye.grad[:, 0].tolist() == ROUNDED.sum(0).astype(vk.bfloat16).tolist()
