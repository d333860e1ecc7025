"""`python -m vkops check --report`."""

import os
import platform
import sys

import numpy as np
import pytest

import vkops as vk
from tests.support import ROOT, run_command
from vkops._cli.redaction import Redactor

# Python runs this as it starts, in the command and in each of its children.
SABOTAGE = """
import ctypes, os, sys
import vkops as vk
from vkops._cli.checks import Check, packed, random, sorting

def crash():
    yield Check("before the crash", vk.asarray([1]), [1])
    ctypes.string_at(0)

def fail():
    yield Check("a sum", vk.asarray([1.0, 2.0]), [1.0, 3.0])
    os.write(2, f"driver: no {os.environ['HOME']}/secret plans/x for jdoe\\n".encode())
    open(os.environ["VKOPS_CACHE"])

packed.checks, random.checks = crash, fail
sorting.checks = lambda: [Check("the last", vk.asarray([1]), [1])]
"""


def report(tmp_path, *families, returncode, **environment):
    home, file = tmp_path / "Jane Doe", tmp_path / "report.txt"
    personal = {"HOME": str(home), "LOGNAME": "jdoe", "VKOPS_CACHE": str(home / "a secret cache")}
    command = "-m", "vkops", "check", "--report", file, *families
    done = run_command(*command, returncode=returncode, **personal | environment)
    assert f"Wrote {file}" in done.stdout
    text = file.read_text("utf-8")
    for word in ("Jane", "Doe", "jdoe", "secret", str(tmp_path), str(ROOT), sys.prefix + "/"):
        assert word not in text
    return text


def test_a_report_holds_the_versions_settings_device_and_each_outcome(tmp_path):
    text = report(tmp_path, "packed", returncode=0, VK_API_TOKEN="secret")
    for fact in (vk.__version__, np.__version__, platform.python_version(), platform.system()):
        assert fact in text
    assert "\nVKOPS_CACHE=<path>\n" in text
    assert vk.default_device().driver in text
    assert "shared memory:" in text
    assert text.count(": passed\n") > 1
    assert text.endswith("All results match NumPy's.\n")


def test_a_report_goes_on_after_a_crash_and_an_error(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SABOTAGE)
    search = os.pathsep.join([str(tmp_path), str(ROOT)])
    text = report(tmp_path, "packed", "random", "sorting", returncode=1, PYTHONPATH=search)
    for line in (
        "before the crash: passed",
        'File "<path>/sitecustomize.py", line 8 in crash',
        "a sum: 1 of 2 wrong; at (1,), 2.0 for 3.0",
        "driver: no <path> for <name>",
        'File "vkops/_cli/check.py", line',
        "No such file or directory: '<path>'",
        "the last: passed",
        "== summary\npacked CRASHED (Segmentation fault); random FAILED\n",
    ):
        assert line in text


def test_a_report_says_why_there_is_no_device(tmp_path):
    manifest = str(tmp_path / "my secret drivers" / "gone_icd.json")
    text = report(tmp_path, returncode=2, VK_ICD_FILENAMES=manifest, VK_DRIVER_FILES=manifest)
    assert "VK_DRIVER_FILES=<path>/gone_icd.json" in text
    assert "no Vulkan driver was found" in text
    assert "gone_icd.json" in text.partition("loader's log")[2]


@pytest.mark.parametrize(
    ("line", "redacted"),
    [
        (r'File "C:\Users\Jane Doe\my app\a.py", line 3', 'File "<path>/a.py", line 3'),
        (r"denied: 'D:\\clients\\Acme Inc\\notes'", "denied: '<path>'"),
        (r"see \\server\share\jane", "see <path>"),
        ("in /Users/o'neil/VulkanSDK/lib/libMoltenVK.dylib.", "in <path>/libMoltenVK.dylib."),
        ("/usr/share/vulkan/a.json:/srv/jane/b", "/usr/share/vulkan/a.json:<path>"),
        ("~/work/thesis is full", "<path> is full"),
        ("/library/jane and /usr/home/jane", "<path>"),
        ("JDoe on janes-laptop, by jdoe_2", "<name> on <name>, by <name>_2"),
        ("a // b, (a + b)/2, x / y, 3 GB/s", "a // b, (a + b)/2, x / y, 3 GB/s"),
        ("(https://example.org/spec#VUID)", "(https://example.org/spec#VUID)"),
    ],
)
def test_what_is_redacted(monkeypatch, line, redacted):
    monkeypatch.setenv("LOGNAME", "jdoe")
    monkeypatch.setattr(platform, "node", lambda: "janes-laptop.local")
    assert Redactor([])(line) == redacted
