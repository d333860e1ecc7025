"""The onnx package's own cases: each one passes or is refused, and none gives a wrong answer."""

import functools
import warnings

import numpy as np
import onnx
import pytest
from onnx.backend.test.loader import load_model_tests

from vkops.onnx import InferenceSession, UnsupportedModelError

PLAIN_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13}
SHARDS = 16
# Their expected values come from NumPy's generator. test_ops.py checks their distributions.
RANDOM = ("test_bernoulli", "test_training_dropout")
# Their expected values have float32's rounding noise where the answer is zero.
NOISY = ("test_dft_inverse", "test_dft_inverse_opset19")


def exact_inverse_transform(x):
    result = np.fft.ifft(x.astype("float64") @ [1, 1j], axis=1)
    return np.stack([result.real, result.imag], axis=-1).astype("float32")


@functools.cache
def cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return [case for case in load_model_tests(kind="node") if "expanded" not in case.name]


def is_plain(case):
    edges = (*case.model.graph.input, *case.model.graph.output)
    return all(each.type.tensor_type.elem_type in PLAIN_TYPES for each in edges)


def is_random(case):
    return case.name.startswith(RANDOM) and "zero_ratio" not in case.name


def session_of(case):
    try:
        return InferenceSession(case.model.SerializeToString())
    except UnsupportedModelError:
        return None


def as_value(value):
    if isinstance(value, list):
        return [as_value(each) for each in value]
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def compare(got, want, case):
    if isinstance(want, list):
        for pair in zip(got, want, strict=True):
            compare(*pair, case)
    elif want is None:
        assert got is None
    else:
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        if is_random(case):
            return
        if want.dtype.kind == "f":
            np.testing.assert_allclose(got, want, case.rtol, case.atol)
        elif want.dtype.name == "bfloat16":
            # The tolerance of onnx's own runner, since the reference rounds after each step.
            tolerances = (0, 0) if "cast" in case.name else (2**-6, case.atol)
            np.testing.assert_allclose(got.astype("f4"), want.astype("f4"), *tolerances)
        else:
            np.testing.assert_array_equal(got, want)


def check(case, session, runs=1):
    for inputs, outputs in case.data_sets:
        if case.name in NOISY:
            outputs = [exact_inverse_transform(inputs[0])]
        names = [each.name for each in case.model.graph.input]
        for _ in range(runs):
            got = session.run(None, dict(zip(names, as_value(list(inputs)), strict=True)))
            compare(got, as_value(list(outputs)), case)


@pytest.mark.parametrize("shard", range(SHARDS))
def test_every_case_passes_or_is_refused(shard):
    """The first case of each op runs twice, and so also from a trace."""
    size, seen, failures = -(-len(cases()) // SHARDS), set(), []
    for case in cases()[shard * size :][:size]:
        kind = case.model.graph.node[-1].op_type
        try:
            if session := session_of(case):
                check(case, session, 1 if kind in seen else 2)
        except Exception as error:
            failures.append(f"{case.name}: {error!r}")
        seen.add(kind)
    assert not failures, "\n".join(failures)


def test_enough_cases_are_not_refused():
    plain = [case for case in cases() if is_plain(case)]
    assert len(plain) == 1383
    comparable = [case for case in plain if not is_random(case) and case.name not in NOISY]
    assert sum(session_of(case) is not None for case in comparable) >= 1150
