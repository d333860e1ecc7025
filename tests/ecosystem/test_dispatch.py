from pathlib import Path

from tests.support import run_command


def test_scipy_and_scikit_learn_compute_with_vkops_arrays():
    # SciPy reads the variable once, as it is imported, and other tests need it without.
    cases = Path(__file__).with_name("dispatch_cases.py")
    done = run_command("-m", "pytest", "-q", "-p", "no:cacheprovider", cases, SCIPY_ARRAY_API="1")
    assert " passed" in done.stdout
