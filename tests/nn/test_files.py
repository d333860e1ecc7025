"""Weights in safetensors files."""

import json
import os
import stat

import numpy as np
import pytest
import safetensors.numpy

import vkops as vk
from tests.support import LAYOUTS, REALS, on_device, sample
from vkops import nn

OLD = {"weight": np.ones(3, "float32")}


@pytest.fixture
def path(tmp_path):
    nn.save_file(OLD, tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


def test_every_dtype_and_layout_comes_back_and_the_package_reads_it(path):
    want = {dtype: sample((2, 3), dtype) for dtype in ["bool", *REALS]}
    want |= {"scalar": np.array(5), "empty": np.zeros((0, 2)), "host": sample((2, 3), ">f4").T}
    given = {name: x if name == "host" else vk.asarray(x) for name, x in want.items()}
    want |= dict.fromkeys(LAYOUTS, want["float32"])
    given |= {layout: on_device(want[layout], layout) for layout in LAYOUTS}
    nn.save_file(given, path, {"epoch": "3"})
    for got in (nn.load_file(path), safetensors.numpy.load_file(path)):
        assert got.keys() == want.keys()
        for name, x in want.items():
            np.testing.assert_array_equal(got[name], x.astype(x.dtype.name), strict=True)
    assert safetensors.safe_open(path, "numpy").metadata() == {"epoch": "3"}


def test_bfloat16_is_widened(path):
    header = json.dumps({"x": {"dtype": "BF16", "shape": [2], "data_offsets": [0, 4]}}).encode()
    path.write_bytes(len(header).to_bytes(8, "little") + header + b"\xc0\x3f\x80\xff")
    assert nn.load_file(path)["x"].tolist() == [1.5, -np.inf]


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file_whole_and_no_other(path, monkeypatch, failure):
    def fail(descriptor):
        raise failure

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        nn.save_file({"weight": vk.zeros(1000)}, path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def test_a_save_goes_through_a_link_and_keeps_the_permissions(path):
    path.chmod(0o640)
    link = path.with_name("latest")
    link.symlink_to(path)
    nn.save_file({"bias": vk.zeros(1)}, link)
    assert (list(nn.load_file(path)), stat.S_IMODE(path.stat().st_mode)) == (["bias"], 0o640)


def test_bad_arguments_and_broken_files_are_named(path):
    with pytest.raises(TypeError, match=r"module\.state_dict\(\)"):
        nn.save_file(nn.Module(), path)
    with pytest.raises(TypeError, match="cannot hold 'state', of dtype object"):
        nn.save_file({"state": {0: 1}}, path)
    with pytest.raises(ValueError, match="keeps the name '__metadata__'"):
        nn.save_file({"__metadata__": np.ones(2)}, path)
    with pytest.raises(FileNotFoundError, match="absent/model"):
        nn.save_file(OLD, path.parent / "absent/model")
    with pytest.raises(OSError, match="not a regular file"):
        nn.save_file(OLD, path.parent)
    with pytest.raises(TypeError, match="load_file reads one"):
        nn.Module().load_state_dict(path)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ValueError, match="not a whole safetensors file"):
        nn.load_file(path)
