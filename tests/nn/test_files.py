"""Weights in safetensors files."""

import json
import os
import pickle
import stat
import zipfile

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


SHARDS = {"0.weight": "model-1.safetensors", "0.bias": "parts/model-2.safetensors"}
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"


def write_index(index, places):
    index.write_text(json.dumps({"metadata": {"total_size": 12}, "weight_map": places}))


@pytest.fixture
def index(tmp_path):
    folder = tmp_path / "model"
    (folder / "parts").mkdir(parents=True)
    nn.save_file({"0.weight": np.float32([[1, 2]])}, folder / SHARDS["0.weight"])
    second = {"0.bias": np.float32([3]), "0.weight": np.float32([[9, 9]])}
    nn.save_file(second, folder / SHARDS["0.bias"])
    write_index(folder / "model.safetensors.index.json", SHARDS)
    return folder / "model.safetensors.index.json"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_tensor_comes_from_the_shard_that_the_index_names(index, encoding):
    index.write_text(index.read_text(), encoding)
    model = nn.Sequential(nn.Linear(2, 1))
    model.load_state_dict(nn.load_file(str(index)))
    assert (model[0].weight.tolist(), model[0].bias.tolist()) == ([[1, 2]], [3])


def test_the_files_may_be_links_into_a_download_cache(index, tmp_path):
    for number, link in enumerate([index, index.parent / SHARDS["0.weight"]]):
        link.symlink_to(link.rename(tmp_path / f"blob{number}"))
    assert nn.load_file(index)["0.weight"].tolist() == [[1, 2]]


def test_a_shard_outside_the_folder_is_refused(index, path):
    for shard in (str(path), f"../{path.name}", f"parts/../../{path.name}", "..\\a", "C:a"):
        write_index(index, {"weight": shard})
        with pytest.raises(ValueError, match="outside its folder"):
            nn.load_file(index)


def test_what_a_sharded_checkpoint_lacks_is_named(index):
    write_index(index, SHARDS | {"a": "model-3.safetensors", "b": "parts"})
    with pytest.raises(FileNotFoundError, match=r"missing: 'model-3\.safetensors', 'parts'$"):
        nn.load_file(index)
    write_index(index, SHARDS | {"a": SHARDS["0.weight"]})
    with pytest.raises(ValueError, match=r"model-1\.safetensors lacks 'a'"):
        nn.load_file(index)
    for text in ("[]", '{"hidden_size": 8}', '{"weight_map": {"a": 1}}'):
        index.write_text(text)
        with pytest.raises(ValueError, match="not the index of a sharded checkpoint"):
            nn.load_file(index)
    index.write_text('{"weight_map": {')
    with pytest.raises(ValueError, match=r"index\.json is not JSON: .* line 1"):
        nn.load_file(index)


def test_a_git_lfs_pointer_is_named_as_a_file_a_shard_or_an_index(index, path):
    shard = index.parent / SHARDS["0.weight"]
    for pointer, opened in [(path, path), (shard, index), (index, index)]:
        pointer.write_bytes(POINTER)
        with pytest.raises(ValueError, match=f"{pointer.name} is a Git LFS pointer"):
            nn.load_file(opened)


def test_pytorchs_own_files_are_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "model.pt", "w") as archive:
        archive.writestr("model/data.pkl", pickle.dumps({}, 2))
    with pytest.raises(ValueError, match=r"model\.pt is a zip archive, as PyTorch's.*torch\.load"):
        nn.load_file(tmp_path / "model.pt")
    # The older format begins with this number.
    (tmp_path / "model.bin").write_bytes(pickle.dumps(0x1950A86A20F9469CFC6C, 2))
    with pytest.raises(ValueError, match=r"model\.bin is a pickle, as PyTorch's.*torch\.load"):
        nn.load_file(tmp_path / "model.bin")


def test_a_header_whose_length_begins_as_a_pickle_does_is_not_taken_for_one(path):
    header = json.dumps({"x": {"dtype": "U8", "shape": [1], "data_offsets": [0, 1]}}).encode()
    start = b"\x80\x02".ljust(8, b"\0") + header.ljust(0x280)
    path.write_bytes(start + b"\x07")
    assert nn.load_file(path)["x"].tolist() == [7]
    path.write_bytes(start)
    with pytest.raises(ValueError, match="not a whole safetensors file"):
        nn.load_file(path)
