from pathlib import Path

import numpy as np
from sklearn.preprocessing import MinMaxScaler

import vkops as vk
from tests.support import run_command, sample


def test_without_dispatch_scikit_learn_computes_on_a_host_copy():
    a = sample((5, 3), "float32")
    scaled = MinMaxScaler().fit_transform(vk.asarray(a))
    np.testing.assert_array_equal(scaled, MinMaxScaler().fit_transform(a), strict=True)


def test_scipy_and_scikit_learn_compute_with_vkops_arrays():
    # SciPy reads the variable once, as it is imported, and other tests need it without.
    cases = Path(__file__).with_name("dispatch_cases.py")
    variables = {"SCIPY_ARRAY_API": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = run_command("-m", "pytest", "-q", "-p", "no:cacheprovider", cases, **variables)
    assert " passed" in done.stdout
