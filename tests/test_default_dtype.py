import asyncio
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import vkops as vk
from tests.support import run_command, run_python


def ones(dtype):
    return vk.ones(2, dtype)


# Each result's dtype by default, and under the float32 rule.
CASES = {
    "zeros": (lambda: vk.zeros(1), "float64", "float32"),
    "empty": (lambda: vk.empty(1), "float64", "float32"),
    "tri": (lambda: vk.tri(2), "float64", "float32"),
    "one_hot": (lambda: vk.one_hot([0], 2), "float64", "float32"),
    "complex": (lambda: vk.asarray([1j]), "complex128", "complex64"),
    "arange": (lambda: vk.arange(2.0), "float64", "float32"),
    "linspace": (lambda: vk.linspace(0, 1, 2), "float64", "float32"),
    "random": (lambda: vk.random.default_rng(0).normal(size=2), "float64", "float32"),
    "quotient": (lambda: ones("int8") / 2, "float64", "float32"),
    "root": (lambda: vk.sqrt(ones("int8")), "float16", "float32"),
    "mean": (lambda: vk.mean(ones("int32")), "float64", "float32"),
    "integers with floats": (lambda: ones("int32") + ones("float16"), "float64", "float16"),
    "matmul": (lambda: ones("int32") @ ones("float32"), "float64", "float32"),
    "concat": (lambda: vk.concat([ones("int32"), ones("float32")]), "float64", "float32"),
    "a Python float": (lambda: ones("float32") * 0.5, "float32", "float32"),
    "a NumPy float": (lambda: ones("float32") * np.sqrt(2), "float64", "float32"),
    "a list": (lambda: ones("float32") * [0.5, 2], "float64", "float32"),
    "a joined scalar": (lambda: vk.append(ones("float32"), np.sqrt(2)), "float64", "float32"),
    "float64 that is brought": (lambda: ones("float32") * np.ones(2), "float64", "float64"),
    "sparse": (lambda: (vk.sparse.COO([[0]], [1], (2,)) / 2).values, "float64", "float32"),
    "packed": (lambda: (vk.packed.pack(ones("int32")) * 0.5).texels, "float64", "float32"),
    "ndimage": (lambda: vk.ndimage.uniform_filter([0.5, 1], 2), "float64", "float32"),
}


@pytest.mark.parametrize("name", CASES)
def test_each_rule_has_its_dtypes_and_no_cache_mixes_them(name):
    make, default, narrow = CASES[name]
    assert make().dtype == default
    with vk.set_default_dtype("float32"):
        assert make().dtype == narrow
    assert make().dtype == default


def test_a_block_restores_even_after_an_error_or_a_call_within_it():
    with vk.set_default_dtype(np.float32):
        with pytest.raises(KeyError), vk.set_default_dtype(float):
            raise KeyError(vk.get_default_dtype())
        assert vk.get_default_dtype() == vk.float32
        assert vk.__array_namespace_info__().default_dtypes()["complex floating"] == vk.complex64
        vk.set_default_dtype("float64")
        assert vk.get_default_dtype() == vk.float64
        vk.set_default_dtype("float32")
    assert vk.get_default_dtype() == vk.float64


def test_a_block_that_opens_late_still_restores():
    block = vk.set_default_dtype("float32")
    seen = vk.get_default_dtype()
    with block:
        assert seen == vk.get_default_dtype() == vk.float32
    assert vk.get_default_dtype() == vk.float64


def test_no_other_thread_ever_sees_a_block():
    seen, done = set(), threading.Event()

    def watch():
        while not done.is_set():
            seen.add(vk.get_default_dtype())

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        for _ in range(2000):
            with vk.set_default_dtype("float32"):
                assert vk.get_default_dtype() == vk.float32
        with vk.set_default_dtype("float32"), ThreadPoolExecutor() as pool:
            seen.add(pool.submit(vk.get_default_dtype).result())
    finally:
        done.set()
        watcher.join()
        sys.setswitchinterval(interval)
    assert seen == {vk.dtype("float64")}


def test_no_other_task_sees_a_block():
    async def look(dtype):
        with vk.set_default_dtype(dtype):
            await asyncio.sleep(0)
            return vk.get_default_dtype()

    async def both():
        return await asyncio.gather(look("float32"), look("float64"))

    assert asyncio.run(both()) == [vk.float32, vk.float64]


def test_a_call_holds_for_every_thread_and_overrides_the_environment():
    code = """
        from concurrent.futures import ThreadPoolExecutor
        pool = ThreadPoolExecutor()
        print(vk.zeros(1).dtype)
        kept = vk.set_default_dtype("float64")
        print(pool.submit(lambda: vk.zeros(1).dtype).result())
        pool.submit(vk.set_default_dtype, "float32").result()
        print(vk.zeros(1).dtype)
    """
    printed = run_python(code, VKOPS_DEFAULT_DTYPE="float32")
    assert printed.split() == ["float32", "float64", "float32"]


def test_a_device_without_64_bit_types_has_the_float32_rule():
    code = """
        x = vk.arange(3) / 2 * np.sqrt(4.0) + vk.zeros(3)
        layer = vk.nn.Linear(3, 1)
        loss = vk.nn.functional.mse_loss(layer(np.ones(3)), np.ones(1))
        print(x.dtype, x.tolist() == [0, 1, 2], loss.dtype)
    """
    assert run_python(code, VKOPS_DISABLE="float64,int64") == "float32 True float32"


@pytest.mark.parametrize("dtype", ["float16", int, None])
def test_other_dtypes_are_refused(dtype):
    with pytest.raises(ValueError, match="must be float32 or float64"):
        vk.set_default_dtype(dtype)


def test_a_bad_environment_variable_is_named():
    done = run_command("-c", "import vkops; vkops.zeros(1)", returncode=1, VKOPS_DEFAULT_DTYPE="x")
    assert "VKOPS_DEFAULT_DTYPE must be float32 or float64, not 'x'" in done.stderr
