"""What the node cases leave out: older opsets, control flow, and shapes that depend on data."""

import numpy as np
import pytest

from tests.onnx.models import agrees, assert_near, kernels, model
from tests.support import sample
from vkops.onnx import InferenceSession

X = sample((2, 3, 4, 5), "float32")


@pytest.mark.parametrize(
    ("opset", "body"),
    [
        (7, "y = Softmax(x)"),
        (11, "y = LogSoftmax<axis = 2>(x)"),
        (13, "y = Softmax<axis = 2>(x)"),
        (7, "y = Clip<min = -0.5>(x)"),
        (9, "y = Slice<starts = [1, -3], ends = [99, -1], axes = [1, 3]>(x)"),
        (9, "y = Pad<pads = [0, 0, 1, -1, 0, 1, 0, 2], value = 3.0>(x)"),
        (9, "y, i = TopK<k = 2>(x)"),
        (11, "u = Unsqueeze<axes = [-1, 0]>(x) y = Squeeze<axes = [0]>(u)"),
        (11, "z, y = Split<axis = 3, split = [1, 4]>(x)"),
        (11, "y = ReduceSum<axes = [0, -1], keepdims = 0>(x)"),
        (7, 'y = Upsample<mode = "linear", scales = [1.0, 1.0, 2.0, 1.5]>(x)'),
        (9, "y = Upsample(x, up)"),
        (10, "y = Resize(x, up)"),
        (10, "y = Resize(x, down)"),
        (10, "y = Resize(x, mixed)"),
        (13, 'y = Resize<mode = "linear">(x, , barely)'),
        (13, "y = Slice(x, last, largest, last, last)"),
        (13, 'y = Resize<mode = "linear">(x, , up)'),
        (13, 'y = Resize<mode = "cubic">(x, , down)'),
        (7, "y = Dropout<ratio = 0.9>(x)"),
        (10, "y = Dropout<ratio = 0.9>(x)"),
        (9, "y = BatchNormalization<epsilon = 0.5>(x, three, three, three, three)"),
        (11, 'y = MaxPool<kernel_shape = [2, 3], strides = [2, 2], auto_pad = "SAME_LOWER">(x)'),
        (11, "y = ConvTranspose<strides = [2, 3], pads = [1, 0, 0, 2], group = 3>(x, w)"),
        (18, "y = GroupNormalization<num_groups = 1>(x, one, one)"),
        (9, "y = Shrink<bias = 0.5>(x)"),
    ],
)
def test_each_opset_has_its_own_semantics(opset, body):
    weights = {
        "up": np.array([1, 1, 2, 3], "float32"),
        "down": np.array([1, 1, 0.6, 0.7], "float32"),
        "mixed": np.array([1, 1, 0.7, 1.5], "float32"),
        "barely": np.array([1, 1, 1.1, 1.1], "float32"),
        "last": np.array([-1]),
        "largest": np.array([2**63 - 1]),
        "w": sample((3, 2, 3, 3), "float32"),
        "one": np.full(1, 2, "float32"),
        "three": np.array([1, 2, 3], "float32"),
    }
    agrees(model(f"g (float[2, 3, 4, 5] x) => (y) {{ {body} }}", opset, **weights), {"x": X})


@pytest.mark.parametrize(("opset", "dtype"), [(7, "float32"), (10, "bool")])
def test_dropouts_mask_has_its_opsets_dtype(opset, dtype):
    session = InferenceSession(model("g (float[5] x) => (m) { y, m = Dropout(x) }", opset))
    assert_near(session.run(None, {"x": X[0, 0, 0]}), [np.ones(5, dtype)])


@pytest.mark.parametrize(
    ("body", "shape", "want"),
    [
        ("y = LRN<size = 3>(x)", (0, 4, 2, 2), (0, 4, 2, 2)),
        ("y = Col2Im(x, image, block)", (0, 4, 4), (0, 1, 3, 3)),
    ],
)
def test_ops_that_reshape_take_an_empty_batch(body, shape, want):
    text = f"g (float{list(shape)} x) => (y) {{ {body} }}"
    session = InferenceSession(model(text, image=[3, 3], block=[2, 2]))
    assert_near(session.run(None, {"x": np.ones(shape, "float32")}), [np.ones(want, "float32")])


def test_pieces_are_replayed_around_shapes_that_depend_on_data():
    data = model(
        """g (float[8] x) => (y, z) {
            e = Exp(x) t = Tanh(e) big = Greater(t, half) at = NonZero(big)
            picked = Gather(x, at) s = Sin(picked) y = Cos(s)
            ones = Cast<to = 7>(big) count = ReduceSum<keepdims = 0>(ones)
            steps = Range(zero, count, one) z = Mul(steps, count) }""",
        half=np.float32(0.5),
        zero=np.int64(0),
        one=np.int64(1),
    )
    feeds = [{"x": sample(8, "float32", seed)} for seed in range(3)]
    session = agrees(data, *feeds, {"x": np.full(8, -9, "float32")})
    names = kernels(session, feeds[0])
    assert any("exp" in name and "tanh" in name for name in names)
    assert any("sin" in name and "cos" in name for name in names)


def test_a_fed_shape_is_not_frozen():
    data = model("g (float[2, 3, 4, 5] x, int64[2] s) => (y) { n = Neg(x) y = Reshape(n, s) }")
    agrees(data, *({"x": X, "s": np.array([rows, -1])} for rows in (2, 6)))


def test_a_trace_does_not_keep_the_callers_array():
    text = """g (float[6] x, int64[2] s) => (y) {
        t = Identity(s) at = NonZero(x) picked = Gather(x, at) y = Reshape(picked, t) }"""
    session, x = InferenceSession(model(text)), np.ones(6, "float32")
    for _ in range(3):
        shape = np.array([2, 3])
        assert session.run(None, {"x": x, "s": shape})[0].shape == (2, 3)
        shape[:] = 3, 2


def test_if_follows_its_data_on_every_run():
    data = model(
        """g (float[n] x) => (float[n] y) {
            total = ReduceSum<keepdims = 0>(x) positive = Greater(total, zero)
            r = If(positive) <
                then_branch = a () => (float[n] t) { t = Mul(x, total) },
                else_branch = b () => (float[n] e) { e = Add(x, w) }>
            y = Abs(r) }""",
        zero=np.float32(0),
        w=np.ones(1, "float32"),
    )
    agrees(data, {"x": abs(X.ravel())}, {"x": -abs(X.ravel())})


def test_a_loop_ends_by_its_count_or_by_its_data():
    data = model(
        """g (float[3] x, int64 most) => (float[3] y, float[n, 3] all) {
            go = Constant<value = bool {1}>()
            y, all = Loop(most, go, x) <body = b (int64 i, bool c, float[3] v)
                    => (bool more, float[3] next, float[3] row) {
                step = Cast<to = 1>(i) grown = Mul(v, x) next = Add(grown, step)
                top = ReduceMax<keepdims = 0>(next) more = Less(top, limit) row = Neg(next) }> }""",
        limit=np.float32(100),
    )
    x = np.array([1, 2, 0.5], "float32")
    agrees(data, *({"x": x, "most": np.array(most)} for most in (0, 3, 50)))


@pytest.mark.parametrize("count", ["most", '""'])
def test_a_loop_with_no_first_condition_heeds_its_bodys(count):
    text = f"""g (float[3] x) => (y) {{
        y = Loop({count}, "", x) <body = b (int64 i, bool c, float[3] v)
            => (bool more, float[3] next) {{ next = Add(v, v) more = Less(i, two) }}> }}"""
    agrees(model(text, most=np.int64(6), two=np.int64(2)), {"x": X[0, 0, 0, :3]})


def test_a_scan_along_other_axes_and_backwards():
    text = """g (float[3] first, float[3, 4] x) => (last, all) {
        last, all = Scan(first, x) <num_scan_inputs = 1, scan_input_axes = [1],
            scan_input_directions = [1], scan_output_axes = [-1], scan_output_directions = [1],
            body = b (float[3] s, float[3] v) => (float[3] t, float[3] o) {
                t = Add(s, v) o = Mul(t, first) }> }"""
    agrees(model(text), {"first": X[0, :, 0, 0], "x": X[1, :, :, 0]})


def test_a_models_own_functions():
    text = """g (float[2, 3, 4, 5] x) => (y) { y = mine.Twice<slope = 0.3>(x) }
        <domain: "mine", opset_import: ["": 18]>
        Twice <slope> (a) => (c) { b = LeakyRelu<alpha: float = @slope>(a) c = Add(b, b) }"""
    agrees(model(text, imports=', "mine": 1'), {"x": X})


def test_functions_have_defaults_opsets_and_names_of_their_own():
    text = """g (float[2, 3, 4, 5] b, bool c) => (y) {
            a = mine.Outer(b, c) y = mine.Outer<slope = 0.9>(a, c) }
        <domain: "mine", opset_import: ["": 17, "mine": 1]>
        Outer <slope> (x, flag) => (y) {
            a = mine.Inner<slope: float = @slope>(x)
            y = If(flag) <
                then_branch = t () => (b) { b = Add(a, x) },
                else_branch = e () => (c) { c = Sub(a, x) }> }
        <domain: "mine", opset_import: ["": 17]>
        Inner <slope: float = 0.5> (x, top) => (y) {
            a = LeakyRelu<alpha: float = @slope>(x) y = Clip(a, , top) }"""
    session = InferenceSession(model(text, imports=', "mine": 1'))
    want = X * np.where(X < 0, np.float32(1.5 * 1.9), 4)
    assert_near(session.run(None, {"b": X, "c": True}), [want])


@pytest.mark.parametrize(
    ("op", "gates", "options", "inputs"),
    [
        ("RNN", 1, 'activations = ["LeakyRelu", "Tanh"], activation_alpha = [0.2]', ""),
        ("GRU", 3, "linear_before_reset = 1", ""),
        ("GRU", 3, "clip = 0.5", ""),
        ("LSTM", 4, "clip = 2.0", ", h, p"),
    ],
)
def test_both_directions_of_sequences_of_different_lengths(op, gates, options, inputs):
    shapes = {"w": (2, gates * 3, 5), "r": (2, gates * 3, 3), "b": (2, gates * 6), "h": (2, 3, 3)}
    weights = {k: sample(v, "float32", ord(k)) / 4 for k, v in (shapes | {"p": (2, 9)}).items()}
    text = f"""g (float[4, 3, 5] x, int32[3] n) => (y, last) {{ y, last = {op}<hidden_size = 3,
        direction = "bidirectional", {options}>(x, w, r, b, n, h{inputs}) }}"""
    feeds = {"x": sample((4, 3, 5), "float32"), "n": np.array([4, 1, 3], "int32")}
    agrees(model(text, **weights), feeds, feeds | {"n": np.array([0, 4, 0], "int32")})


def test_quantized_convolution_in_groups():
    text = """g (uint8[1, 4, 6, 7] x) => (y) {
        y = ConvInteger<group = 2, strides = [2, 1], pads = [1, 0, 1, 2]>(x, w, zero, zero) }"""
    data = model(text, w=sample((6, 2, 3, 2), "uint8"), zero=np.uint8(100))
    agrees(data, {"x": sample((1, 4, 6, 7), "uint8")})


@pytest.mark.parametrize(
    ("body", "mean", "deviation"),
    [
        ("y = RandomNormal<shape = [20000], mean = 1.0, scale = 2.0, seed = 1.0>()", 1, 2),
        ("y = RandomNormalLike<seed = 1.0>(x)", 0, 1),
        ("y = RandomUniform<shape = [20000], high = 12.0, seed = 1.0>()", 6, 12**0.5),
        ("y = RandomUniformLike<low = -11.0, seed = 1.0>(x)", -5, 12**0.5),
        ("y = Bernoulli<seed = 1.0>(x)", 0.2, 0.4),
        ("y = Dropout<seed = 1>(x, half, yes)", 0.2, 0.2),
        ("y = Multinomial<sample_size = 20000, seed = 1.0>(logits)", 0.2, 0.4),
    ],
)
def test_random_ops_draw_anew_and_follow_their_seed(body, mean, deviation):
    logits = np.log(np.array([[0.8, 0.2]], "float32"))
    text = f"g (float[20000] x) => (y) {{ {body} }}"
    data = model(text, half=np.float32(0.5), yes=True, logits=logits)
    feeds, session = {"x": np.full(20000, 0.2, "float32")}, InferenceSession(data)
    draws = [session.run(None, feeds)[0] for _ in range(3)]
    assert len({each.tobytes() for each in draws}) == 3
    assert np.array_equal(draws[0], InferenceSession(data).run(None, feeds)[0])
    assert np.allclose([np.mean(draws), np.std(draws)], [mean, deviation], atol=0.02 * deviation)


@pytest.mark.parametrize(
    ("body", "parts", "transform"),
    [
        ("DFT<inverse = 1>(x, n, axis)", 2, lambda z: np.fft.ifft(z, 12, 0)),
        ("DFT<onesided = 1>(x, n)", 1, lambda z: np.fft.rfft(z, 12)),
        ("DFT<inverse = 1, onesided = 1>(x, n)", 2, lambda z: np.fft.irfft(z, 12)),
        ("DFT(x)", 1, np.fft.fft),
        ("STFT(x, n, , n)", 2, lambda z: np.fft.fft(z.reshape(2, -1, 12))[..., :7]),
    ],
)
def test_fourier_transforms_of_a_long_signal(body, parts, transform):
    x = sample((2, 12 * 2048, parts), "float32")
    text = f"g (float[2, L, P] x) => (float[] y) {{ y = {body} }}"
    session = InferenceSession(model(text, 20, n=12, axis=0))
    want = transform(x.view("complex64" if parts == 2 else "float32")[..., 0])
    for _ in range(3):
        assert_near(session.run(None, {"x": x}), [want[..., None].view("float32")])
