"""`python -m vkops tune`: what it concludes from timings, and what later processes make of it."""

import copy
import dataclasses

import pytest

import vkops as vk
from tests.support import run_command, run_python
from vkops._cli import tuner
from vkops._kernels.matmul import tiles
from vkops._runtime import progress
from vkops._runtime.disk_cache import DiskCache
from vkops._runtime.tuning import Tuning, tuned

TUNING = Tuning(4e10, 5e-6, 1e12, 10, {"float32 32x32x16/4x4": 0.79})


@pytest.mark.slow
def test_a_tuning_is_stored_used_and_forgotten(tmp_path):
    def vkops(*arguments, **options):
        return run_command("-m", "vkops", *arguments, VKOPS_CACHE=str(tmp_path), **options).stdout

    # With no time, it still measures the bandwidth and the launches.
    code = """
        from vkops._cli import main, tune, tuner
        import sys
        tune.SECONDS, tuner.COPY_BYTES, sys.argv = 0, 1 << 20, ["vkops", "tune"]
        tuner.Tuner._workload = lambda self, side: [vk.ones(9).copy]
        assert main() == 0
    """
    run_python(code, VKOPS_CACHE=str(tmp_path))
    assert "GB/s" in vkops("info")
    assert "GB/s" not in vkops("info", VKOPS_DISABLE="int8")
    assert "GB/s" not in vkops("info", VKOPS_LIMITS="workgroup_size=128")
    vkops("tune", "--reset")
    assert "GB/s" not in vkops("info")


def test_a_later_process_takes_the_stored_tiles(tmp_path):
    device = vk.default_device()
    best = TUNING._replace(tile_speeds={"float32 32x32x16/4x4": 100.0})
    store = copy.copy(device._tunings)
    store.cache = DiskCache(tmp_path / "tuning")
    store.save(best)
    code = """
        from vkops._kernels.matmul import tiles
        device = vk.default_device()
        profile = device._profile
        assert (profile.cores, profile.launch_work) == (10, 6 * 10**8)
        assert (profile.split_cost, profile.partial_cost) == (500_000, 250)
        choices = tiles.plain_tiles(device, vk.dtype("float32"))
        tile, _ = tiles.choose_tile(device, choices, vk.dtype("float32"), 1, 4096, 4096, 4096)
        assert tile[:2] == (32, 32)
    """
    run_python(code, VKOPS_CACHE=str(tmp_path))


def test_tuned_cores_do_not_make_the_pieces_of_a_launch_longer(tmp_path):
    store = """
        from vkops._runtime.tuning import Tuning
        vk.default_device()._tunings.save(Tuning(1e8, 5e-6, 1e12, 4096, {}))
    """
    run_python(store, VKOPS_CACHE=str(tmp_path))
    code = """
        vk.ones(1 << 22, "float32")
        assert vk.default_device()._handle.budget()[2] > 0
    """
    run_python(code, VKOPS_CACHE=str(tmp_path))


def test_tuning_needs_a_cache_and_says_so_first(tmp_path):
    assert "VKOPS_CACHE" in run_command("-m", "vkops", "tune", returncode=2).stderr
    (tmp_path / "file").touch()
    done = run_command("-m", "vkops", "tune", returncode=2, VKOPS_CACHE=str(tmp_path / "file"))
    assert ("cannot write" in done.stderr, done.stdout) == (True, "")


def test_ctrl_c_or_a_full_device_ends_tuning_with_no_traceback(tmp_path):
    code = """
import sys
from signal import SIGINT, default_int_handler, raise_signal, signal
from vkops._cli import main, tuner
signal(SIGINT, default_int_handler)
tuner.Tuner.tune, sys.argv = lambda *_: raise_signal(SIGINT), ["vkops", "tune"]
sys.exit(main())
"""
    assert not run_command("-c", code, returncode=130, VKOPS_CACHE=str(tmp_path)).stderr
    settings = {"VKOPS_CACHE": str(tmp_path), "VKOPS_MEMORY_LIMIT": "1000"}
    done = run_command("-m", "vkops", "tune", returncode=2, **settings)
    assert done.stderr.startswith("vkops: out of memory")


class Simulated(tuner.Tuner):
    """Times a GPU of 32 cores whose best tile is not the built-in profile's."""

    BEST = "float32 32x64x32/4x4"

    def _seconds_of(self, function):
        return 0.01

    def _product_seconds(self, side, dtype=vk.float32):
        return 0.01 if self.BEST in self._device._profile.tile_speeds else 0.02

    def _bandwidth(self):
        return 1e11

    def _time(self, workload, tuning):
        return (1 if tuning.tile_speeds else self.gain) * max(tuning.cores / 32, 32 / tuning.cores)


@pytest.mark.parametrize(("cores", "gain"), [(32, 1.0), (32, 0.9), (4, 2.0), (128, 1.0)])
def test_only_what_is_faster_replaces_the_built_in_profile(monkeypatch, cores, gain):
    device = vk.default_device()
    usual, wrong = device._profile, dataclasses.replace(device._profile, cores=cores)
    monkeypatch.setattr(device, "_untuned_profile", wrong)
    simulated = Simulated(device, 60)
    simulated.gain = gain
    tuning, measured = simulated.tune(lambda left: None)
    assert (tuning.cores, measured) == (32, max(gain, 1) * max(cores / 32, 32 / cores))
    assert device._profile is usual
    if gain > 1:
        assert tuning.tile_speeds.keys() >= tiles.candidates(device, vk.dtype("float32")).keys()
        assert max(tuning.tile_speeds, key=tuning.tile_speeds.get) == Simulated.BEST
    else:
        assert tuned(wrong, tuning).split_cost == usual.split_cost
        assert not tuning.tile_speeds


def test_progress_may_have_a_bar(monkeypatch, capsys):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "GAP_SECONDS", -1)
    monkeypatch.setattr(progress, "_columns", lambda: 80)
    with progress.Progress("tuning", 3, bar=True) as shown:
        shown.update(2)
    assert f"[{'#' * 10:30}] 1 of 3 done" in capsys.readouterr().err
