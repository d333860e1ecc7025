import os
import re
import subprocess
import sys

import numpy as np

import vkops as vk
from tests.support import ROOT, run_command
from vkops._cli import checks, main


def test_info_lists_devices_features_and_limits():
    output = run_command("-m", "vkops", "info").stdout
    for device in vk.devices():
        for word in (device.name, device.driver, *device.features, "shared memory"):
            assert word in output


def test_a_reader_that_has_left_gets_no_complaint():
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "vkops", "info"]
    done = subprocess.run(command, cwd=ROOT, stdout=writing, stderr=subprocess.PIPE, timeout=300)
    os.close(writing)
    assert (done.returncode, b"pipe" in done.stderr) == (141, False)


def test_check_passes_with_only_numpy():
    """Every family is imported, and some run. .ci/run runs them all, on several drivers."""
    code = """
import importlib, pkgutil, runpy, sys
sys.modules.update(dict.fromkeys(["scipy", "pytest", "hypothesis", "mpmath", "PIL", "skimage"]))
from vkops._cli import checks
for family in pkgutil.iter_modules(checks.__path__):
    importlib.import_module(f"{checks.__name__}.{family.name}")
sys.argv[0] = "vkops"
runpy.run_module("vkops", run_name="__main__")
"""
    families = "runtime", "reductions", "cholesky"
    output = run_command("-c", code, "check", *families).stdout
    for family in families:
        assert re.search(rf"^ *{family} +[1-9]\d* passed", output, re.MULTILINE), output


def test_check_names_a_mismatch_and_fails(monkeypatch, capsys):
    wrong = checks.Check("a sum", vk.asarray([1.0, 2.0]), np.array([1.0, 3.0]))
    monkeypatch.setattr("vkops._cli.checks.runtime.checks", lambda: [wrong])
    monkeypatch.setattr("sys.argv", ["vkops", "check", "runtime"])
    assert main() == 1
    assert "a sum: 1 of 2 wrong; at (1,), 2.0 for 3.0" in capsys.readouterr().out
