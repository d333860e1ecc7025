import threading

import numpy as np
import onnx
import onnxruntime
import pytest

import vkops as vk
from tests.onnx.models import agrees, assert_near, expected, model
from tests.support import run_command, run_python, sample
from vkops.onnx import InferenceSession

W = sample((4, 3), "float32", seed=1)
X = sample((2, 4), "float32")
DENSE = model(
    "g (float[batch, 4] x) => (float[batch, 3] y, float[batch, 4] same, int64[2] shape) {"
    "p = MatMul(x, w) y = Relu(p) same = Identity(x) shape = Shape(p) }",
    w=W,
)


def test_inputs_and_outputs_are_described_as_by_onnx_runtime():
    session = agrees(DENSE, {"x": X})
    (x,) = session.get_inputs()
    assert (x.name, x.type, x.shape) == ("x", "tensor(float)", ["batch", 4])
    assert [each.name for each in session.get_outputs()] == ["y", "same", "shape"]
    shape, same = session.run(["shape", "same"], {"x": X})
    assert (shape.tolist(), same.tolist()) == ([2, 3], X.tolist())


def test_descriptions_are_hashable_and_editing_a_shape_leaves_the_session_as_it_is():
    session = InferenceSession(DENSE)
    assert len({*session.get_inputs(), *session.get_outputs(), session.get_modelmeta()}) == 5
    session.get_inputs()[0].shape[0] = 1
    assert_near(session.run(None, {"x": X}), expected(DENSE, {"x": X}))


def test_metadata_is_as_in_onnx_runtime():
    proto = onnx.load_from_string(DENSE)
    proto.MergeFrom(onnx.ModelProto(producer_name="p", domain="d", doc_string="s", model_version=3))
    onnx.helper.set_model_props(proto, {"names": "cat, dog"})
    session = InferenceSession(proto.SerializeToString())
    theirs = onnxruntime.InferenceSession(proto.SerializeToString()).get_modelmeta()
    for name, value in vars(session.get_modelmeta()).items():
        assert value == getattr(theirs, name)
    assert session.get_providers() == ["VulkanExecutionProvider"]


def test_device_arrays_stay_on_the_device_and_results_are_fresh():
    session, x = InferenceSession(DENSE), vk.asarray(X)
    for _ in range(3):
        results = session.run(None, {"x": x})
        assert all(isinstance(each, vk.Array) for each in results)
        assert_near(map(np.asarray, results), expected(DENSE, {"x": X}))
        for each in results:
            each[...] = 0


@pytest.mark.parametrize(
    "feed", [X.tolist(), np.asfortranarray(X), X.astype(">f4"), X[::-1].copy()[::-1]]
)
def test_feeds_as_they_come(feed):
    assert_near(InferenceSession(DENSE).run(None, {"x": feed}), expected(DENSE, {"x": X}))


def test_an_empty_batch():
    agrees(DENSE, {"x": X[:0]})


@pytest.mark.parametrize(
    ("names", "feeds", "kind", "message"),
    [
        (None, {"x": X.astype("f8")}, TypeError, "'x' must be float32, but is float64"),
        (None, {"x": X.T}, ValueError, r"'x' must have shape \('batch', 4\), but .* \(4, 2\)"),
        (None, {"x": X[0]}, ValueError, r"but has shape \(4,\)"),
        (None, {}, ValueError, "'x' .* is missing"),
        (None, {"x": X, "z": X}, ValueError, r"no input 'z'; it has \['x'\]"),
        (["p"], {"x": X}, ValueError, "no output 'p'"),
        ("y", {"x": X}, TypeError, "list of names"),
        (None, [X], TypeError, r"input_feed must map the names \['x'\] to arrays"),
        (None, {"x": [[1, 2, 3, 4], [1]]}, ValueError, "input 'x': .* inhomogeneous"),
    ],
)
def test_wrong_feeds(names, feeds, kind, message):
    with pytest.raises(kind, match=message):
        InferenceSession(DENSE).run(names, feeds)


def test_an_error_names_its_node():
    session = InferenceSession(
        model("g (float[?] a, float[?] b) => (float[?] c) { c = Add(a, b) }")
    )
    with pytest.raises(ValueError, match=r"in Add node 'c', whose inputs are float32\[4\], float"):
        session.run(None, {"a": X[0], "b": X[0, :3]})


def test_an_input_with_a_default_may_be_fed():
    text = "g (float[2, 4] x, float[4, 3] w) => (float[2, 3] y) { y = MatMul(x, w) }"
    session = agrees(model(text, w=W), {"x": X}, {"x": X, "w": -W})
    assert [each.name for each in session.get_inputs()] == ["x"]
    assert [each.name for each in session.get_overridable_initializers()] == ["w"]


def test_float16_keeps_the_edges_dtypes_and_masks_finite():
    data = model(
        """g (float[2, 4] x, int64[2, 3] mask) => (float[2, 3] y) {
            seen = Cast<to = 1>(mask) hidden = Sub(one, seen) bias = Mul(hidden, lowest)
            p = MatMul(x, w) scores = Add(p, bias) y = Softmax(scores) }""",
        w=W,
        one=np.float32(1),
        lowest=np.finfo("float32").min,
    )
    feeds = {"x": X, "mask": np.array([[1, 1, 0], [1, 1, 1]])}
    session = agrees(data, feeds, precision="float16", tolerance=1e-2)
    (y,) = session.run(None, feeds)
    assert np.array_equal(y, y.astype("float16"))


def test_threads_share_a_session():
    session, failures = InferenceSession(DENSE), []

    def work(rows):
        feeds = {"x": sample((rows % 2 + 1, 4), "float32", seed=rows)}
        for _ in range(10):
            got = session.run(None, feeds)[0]
            failures.append(not np.allclose(got, np.maximum(feeds["x"] @ W, 0), atol=1e-5))

    threads = [threading.Thread(target=work, args=(rows,)) for rows in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert failures == [False] * 40


@pytest.mark.slow
def test_memory_follows_the_live_tensors_over_1000_lengths():
    run_python("""
        from tests.onnx.models import model
        layers = " ".join(f"m{i} = MatMul(x{i}, w) x{i + 1} = Tanh(m{i})" for i in range(6))
        w = np.eye(16, dtype="float32")
        data = model(f"g (float[n, 16] x0) => (float[n, 16] x6) {{ {layers} }}", w=w)
        session = vk.onnx.InferenceSession(data)
        for length in range(1000, 0, -1):
            x = np.ones((length + 1000, 16), "float32")
            for _ in range(1 + (length % 10 == 0)):
                session.run(None, {"x0": x})
        stats = vk.memory_stats()
        assert stats["peak_in_use"] <= w.nbytes + 2 * (2 * 2000 * 16 * 4), stats
        assert stats["in_use"] <= 2 * w.nbytes, stats
    """)


def test_loading_holds_few_weights_twice_and_a_dropped_session_holds_none():
    run_python("""
        import gc
        from tests.onnx.models import model
        layers = " ".join(
            f"c{i} = Conv(x{i}, w{i}) x{i + 1} = BatchNormalization(c{i}, v, v, v, v)"
            for i in range(20)
        )
        weights = {f"w{i}": np.ones((64, 64, 3), "float32") for i in range(20)}
        text = f"g (float[1, 64, 41] x0) => (x20) {{ {layers} }}"
        data = model(text, v=np.ones(64, "float32"), **weights)
        gc.disable()
        session = vk.onnx.InferenceSession(data)
        assert vk.memory_stats()["peak_in_use"] <= 23 * weights["w0"].nbytes, vk.memory_stats()
        for _ in range(2):
            session.run(None, {"x0": np.zeros((1, 64, 41), "float32")})
        del session
        assert vk.memory_stats()["in_use"] < weights["w0"].nbytes, vk.memory_stats()
    """)


def test_a_device_without_int64_runs_models_that_have_it():
    code = """
        from tests.onnx.models import agrees, model
        text = '''g (int64[n] ids) => (float[n, 2] rows, int64[n] best, int64[n] next) {
            rows = Gather(table, ids) best = ArgMax<axis = 1, keepdims = 0>(rows)
            one = Constant<value_int = 1>() next = Add(ids, one) }'''
        table = np.array([[1, 2], [4, 3]], "float32")
        agrees(model(text, table=table), {"ids": np.array([1, 0, -1])})
    """
    run_python(code, VKOPS_DISABLE="int64,float64")


def test_the_command_prints_inputs_outputs_and_timing(tmp_path):
    (path := tmp_path / "model.onnx").write_bytes(DENSE)
    np.save(tmp_path / "x.npy", X)
    made_up = run_command("-m", "vkops", "run", path, "--dim", "batch=5").stdout
    assert "output y: float32 [5, 3]" in made_up
    assert "ms a run" in made_up
    given = run_command("-m", "vkops", "run", path, f"x={tmp_path / 'x.npy'}").stdout
    assert f"output y: float32 [2, 3], from 0 to {(X @ W).max():.4g}" in given
    assert "not an array" in run_command("-m", "vkops", "run", path, path, returncode=2).stderr
