import os

# The references are small, and BLAS's idle threads would spin on the cores that the tests need.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import HealthCheck, settings

import vkops as vk
from vkops._core.eager import forget_plans

# New memory holds NaN patterns, and a write outside an array raises.
os.environ["VKOPS_DEBUG"] = os.environ.get("VKOPS_DEBUG", "") + ",poison"
# The user's pipeline cache is left alone. Its own tests name a folder.
os.environ["VKOPS_CACHE"] = "0"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
pytest.register_assert_rewrite("tests.support")


def pytest_report_header():
    return (
        f"vkops device: {vk.default_device()}, VKOPS_DEBUG={os.environ['VKOPS_DEBUG'].strip(',')}"
    )


@pytest.fixture
def monkeypatch(monkeypatch):
    """pytest's, but no plan or template outlives a patch or its undoing: lowerings may read it."""
    replace = monkeypatch.setattr

    def replace_and_forget(*args, **options):
        replace(*args, **options)
        forget_plans()

    monkeypatch.setattr = replace_and_forget
    yield monkeypatch
    monkeypatch.undo()
    forget_plans()


@pytest.fixture
def float32_rule():
    """For the tests of the rule under which float64 never appears by itself."""
    with vk.set_default_dtype("float32"):
        yield


@pytest.fixture(autouse=True)
def the_default_dtype_is_left_alone():
    yield
    assert vk.get_default_dtype() == vk.float64, "this test has changed the process's default dtype"


@pytest.fixture(autouse=True)
def no_fault_is_left_behind():
    """A queued fault or a validation message fails the test that caused it."""
    yield
    vk.synchronize()
