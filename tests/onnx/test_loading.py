import numpy as np
import onnx
import pytest

import vkops as vk
from tests.onnx.models import agrees, model
from tests.support import ROOT, run_command, sample
from vkops.onnx import InferenceSession, ModelError, UnsupportedModelError

W = sample((40, 30), "float32")
DENSE = model("g (float[2, 40] x) => (float[2, 30] y) { y = MatMul(x, w) }", w=W)
FEEDS = {"x": sample((2, 40), "float32", seed=1)}
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"


@pytest.fixture
def split(tmp_path):
    """A model's path, with its weights in `weights.bin` beside it."""
    (tmp_path / "model").mkdir()
    path = tmp_path / "model" / "model.onnx"
    onnx.save(
        onnx.load_from_string(DENSE), path, save_as_external_data=True, location="weights.bin"
    )
    return path


def relocate(path, location):
    proto = onnx.load(path, load_external_data=False)
    proto.graph.initializer[0].external_data[0].value = str(location)
    path.write_bytes(proto.SerializeToString())


def test_all_that_is_lacking_is_named_at_once():
    text = """g (float[2, 2] x, bool c) => (float y, float8e5m2[2, 2] z, float[2, 2] v) {
        y = Det(x) z = Cast<to = 19>(x) u = acme.Magic(x)
        v = If(c) <
            then_branch = a () => (float[2, 2] t) { t = LpNormalization<p = 3>(u) },
            else_branch = b () => (float[2, 2] e) { e = Identity(u) }> }"""
    with pytest.raises(UnsupportedModelError) as caught:
        InferenceSession(model(text, imports=', "acme": 2'))
    assert str(caught.value).splitlines()[1:] == [
        "  an input or output: the type float8e5m2",
        "  Det (opset 18)",
        "  Cast (opset 18): the type float8e5m2",
        "  acme.Magic (opset 2)",
        "  LpNormalization (opset 18): p=3",
    ]


def test_an_old_batch_norm_in_training_is_refused_on_loading():
    text = "g (float[2, 2] x) => (y) { y, a, b, c, d = BatchNormalization(x, v, v, v, v) }"
    with pytest.raises(UnsupportedModelError, match=r"BatchNormalization \(opset 9\): outputs=5"):
        InferenceSession(model(text, 9, v=np.ones(2, "float32")))


def test_a_model_is_a_path_or_any_bytes():
    for kind in (bytearray, memoryview):
        assert InferenceSession(kind(DENSE)).get_inputs()[0].name == "x"
    with pytest.raises(TypeError, match="a path or bytes, not ModelProto"):
        InferenceSession(onnx.load_from_string(DENSE))


@pytest.mark.parametrize("opset", [6, 99])
def test_opsets_outside_the_range(opset):
    with pytest.raises(UnsupportedModelError, match=rf"Add \(opset {opset}\): vkops has opsets 7"):
        InferenceSession(model("g (float x) => (float y) { y = Add(x, x) }", opset))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("y = Add(x, z)", r"reads \['z'\]"),
        ("z = Neg(x)", r"no node makes the outputs \['y'\]"),
        ("y = Add(x)", "it has 1 inputs"),
        ("y = Concat(x, x)", "axis"),
        ("y = Elu<alpha = 1>(x)", "no attribute 'alpha' of that type"),
    ],
)
def test_invalid_graphs(body, message):
    with pytest.raises(ModelError, match=message):
        InferenceSession(model(f"g (float[2] x) => (float[2] y) {{ {body} }}"))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("b = mine.F(a)", "calls itself"),
        ("c = Neg(a)", "does not make all of its outputs"),
        ("b = Det(a)", r"Det \(opset 17\)"),
    ],
)
def test_functions_that_cannot_run(body, message):
    text = f"""g (float[2, 2] x) => (y) {{ y = mine.F(x) }}
        <domain: "mine", opset_import: ["": 17, "mine": 1]> F (a) => (b) {{ {body} }}"""
    with pytest.raises(ModelError, match=message):
        InferenceSession(model(text, imports=', "mine": 1'))


def test_a_file_cut_anywhere_is_refused():
    for end in [*range(60), *range(60, len(DENSE), 97), *range(len(DENSE) - 60, len(DENSE))]:
        with pytest.raises(ModelError, match="cut short"):
            InferenceSession(DENSE[:end])


def test_a_git_lfs_pointer(split):
    (split.parent / "weights.bin").write_bytes(POINTER)
    with pytest.raises(ModelError, match=r"weights\.bin is a Git LFS pointer"):
        InferenceSession(split)
    split.write_bytes(POINTER.replace(b"\n", b"\r\n"))
    with pytest.raises(ModelError, match=r"model\.onnx is a Git LFS pointer"):
        InferenceSession(split)


def test_weights_in_a_file_of_their_own(split):
    agrees(str(split), FEEDS)
    with pytest.raises(ModelError, match="load the model by its path"):
        InferenceSession(split.read_bytes())
    weights = split.parent / "weights.bin"
    weights.write_bytes(weights.read_bytes()[:-1])
    with pytest.raises(ModelError, match="is cut short"):
        InferenceSession(split)
    weights.unlink()
    with pytest.raises(ModelError, match=r"weights\.bin is missing"):
        InferenceSession(split)


def test_weights_outside_the_folder_are_not_read(split, tmp_path):
    outside = (split.parent / "weights.bin").rename(tmp_path / "outside.bin")
    (split.parent / "link.bin").symlink_to(outside)
    for location in ("../outside.bin", outside, "link.bin"):
        relocate(split, location)
        with pytest.raises(ModelError, match="outside the model's folder"):
            InferenceSession(split)


def test_a_download_cache_of_links(split, tmp_path):
    for name in ("model.onnx", "weights.bin"):
        (tmp_path / name).symlink_to(split.parent / name)
    (y,) = InferenceSession(tmp_path / "model.onnx").run(None, FEEDS)
    np.testing.assert_allclose(y, FEEDS["x"] @ W, atol=1e-4)


@pytest.mark.parametrize(
    "body",
    [
        "y = Gather(x, far)",
        "y = GatherND(x, far)",
        "y = GatherElements(flat, far)",
        "y = ScatterElements(flat, far, two)",
        'y = ScatterElements<reduction = "max">(flat, far, two)',
        "y = MaxUnpool<kernel_shape = [1]>(line, far_line)",
        "y = RoiAlign(x, boxes, far)",
        "y = Reshape(x, far)",
        "y = Expand(x, far)",
        "y = Transpose<perm = [0, 1, 2, 9]>(x)",
        "y = Conv<strides = [0, 1]>(x, x)",
        "y = Conv<pads = [-9, 0, 0, 0]>(x, x)",
        "y = Conv<group = 5>(x, x)",
        "y = Conv<dilations = [2147483647, 1]>(x, x)",
        "y = MaxPool<kernel_shape = [2, 2], pads = [4294967296, 0, 0, 0]>(x)",
        "y, z = Split(flat, far)",
        "y = Pad(flat, far)",
        "y = Resize<axes = [2, 3]>(x, , , far)",
    ],
)
def test_indices_and_attributes_out_of_range_raise(body):
    weights = {
        "far": np.array([1, 2**40]),
        "far_line": np.array([[[1, 2**40]]]),
        "two": np.ones(2, "float32"),
        "line": np.ones((1, 1, 2), "float32"),
        "boxes": np.ones((2, 4), "float32"),
    }
    data = model(f"g (float[2, 2, 4, 4] x, float[4] flat) => (y) {{ {body} }}", **weights)
    feeds = {"x": np.ones((2, 2, 4, 4), "float32"), "flat": np.ones(4, "float32")}
    with pytest.raises((IndexError, ValueError, MemoryError)):
        InferenceSession(data).run(None, feeds)
    vk.synchronize()


def test_the_table_of_ops_in_the_docs_is_current():
    table = run_command(ROOT / "tools" / "onnx_table.py").stdout
    assert table in (ROOT / "docs" / "onnx.md").read_text("utf-8")
