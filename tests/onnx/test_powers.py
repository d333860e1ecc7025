"""Integer powers, which truncate in ONNX where NumPy's raise."""

import numpy as np
import onnx.parser

from vkops.onnx import InferenceSession


def test_a_negative_power_of_an_integer_is_truncated():
    graph = "g (int32[5] x, int32[5] e) => (int32[5] y) { y = Pow(x, e) }"
    model = onnx.parser.parse_model('<ir_version: 9, opset_import: ["": 18]> ' + graph)
    feeds = {"x": np.int32([1, -1, -1, 2, -3]), "e": np.int32([-2, -2, -3, -1, 3])}
    (y,) = InferenceSession(model.SerializeToString()).run(None, feeds)
    np.testing.assert_array_equal(y, np.int32([1, 1, -1, 0, -27]), strict=True)
