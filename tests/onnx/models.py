"""Small models in ONNX's text format, with ONNX Runtime's CPU provider as the oracle."""

import copy

import numpy as np
import onnx
import onnxruntime

from tests.support import launches
from vkops.onnx import InferenceSession


def model(text, opset=18, imports="", **weights):
    parsed = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": {opset}{imports}]> {text}'
    )
    for name, values in weights.items():
        parsed.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(values), name))
    return parsed.SerializeToString()


def expected(data, feeds):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(data, options).run(None, feeds)


def assert_near(got, want, tolerance=1e-5):
    for ours, theirs in zip(got, want, strict=True):
        assert (type(ours), ours.dtype, ours.shape) == (np.ndarray, theirs.dtype, theirs.shape)
        bound = tolerance * np.abs(theirs).max(initial=0) * (theirs.dtype.kind == "f")
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=bound)


def agrees(data, *feeds, tolerance=1e-5, **options):
    """The session, once it has matched the oracle op by op, while tracing, and on a replay."""
    session = InferenceSession(data, **options)
    for each in feeds * 3:
        assert_near(session.run(None, each), expected(data, each), tolerance)
    return session


def largest_live_set(proto, feeds):
    """The most bytes of tensors that follow from the feeds and are needed at once, node by node."""
    graph, varying = proto.graph, set(feeds)
    for node in graph.node:
        varying.update(node.output if varying.intersection(node.input) else ())
    last_read = {name: at for at, node in enumerate(graph.node) for name in node.input}
    last_read |= {each.name: len(graph.node) for each in graph.output}
    made = [name for node in graph.node for name in node.output if name and name in varying]
    exposed = copy.deepcopy(proto)
    exposed.graph.ClearField("output")
    exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in made)
    values = feeds | dict(zip(made, expected(exposed.SerializeToString(), feeds), strict=True))
    live, largest = set(feeds), 0
    for at, node in enumerate(graph.node):
        live.update(values.keys() & node.output)
        largest = max(largest, sum(values[name].nbytes for name in live))
        live = {name for name in live if last_read.get(name, at) > at}
    return largest


def kernels(session, feeds):
    return launches(session.run, None, feeds)
