import io
import pickle

import numpy as np
import pytest

import vkops as vk
from tests.support import assert_same, on_device, sample

VALUES = sample((3, 4), "float64")


@pytest.mark.parametrize("layout", ["contiguous", "transposed", "stepped"])
def test_files_go_both_ways_between_vkops_and_numpy(layout, tmp_path):
    x, path = on_device(VALUES, layout), tmp_path / "a.npy"
    for save in (vk.save, np.save):
        save(path, x)
        np.testing.assert_array_equal(np.load(path), VALUES)
        assert_same(vk.load(path), VALUES)
    assert_same(vk.load(path, "r"), VALUES)
    vk.savetxt(path, x, delimiter=",", header="größe")
    assert_same(vk.loadtxt(path, delimiter=","), VALUES)
    assert_same(vk.genfromtxt(path, delimiter=",", unpack=True), VALUES.T)
    x.tofile(path)
    assert_same(vk.fromfile(path, offset=8), VALUES.ravel()[1:])
    x.dump(path)
    assert_same(vk.load(path, allow_pickle=True), VALUES)
    assert_same(pickle.loads(x.dumps()), VALUES)


@pytest.mark.parametrize("save", [vk.savez, vk.savez_compressed, np.savez])
def test_archives(save, tmp_path):
    save(tmp_path / "a", vk.asarray(VALUES), count=vk.arange(3), names=["a", "b"])
    with vk.load(tmp_path / "a.npz") as archive:
        assert sorted(archive.files) == sorted(archive) == ["arr_0", "count", "names"]
        assert "names" in archive
        assert_same(archive["arr_0"], VALUES)
        assert_same(archive["count"], np.arange(3))
        with pytest.raises(TypeError, match=r"use numpy\.load"):
            archive["names"]


def test_a_saved_dict_is_loaded(tmp_path):
    vk.save(tmp_path / "a", {"weights": vk.asarray(VALUES)})
    vk.savez(tmp_path / "a", options={"rate": 2})
    assert_same(vk.load(tmp_path / "a.npy", allow_pickle=True).item()["weights"], VALUES)
    with vk.load(tmp_path / "a.npz", allow_pickle=True) as archive:
        assert archive["options"].item() == {"rate": 2}
    with pytest.raises(ValueError, match="allow_pickle"):
        vk.load(tmp_path / "a.npy")


@pytest.mark.parametrize("read", [vk.loadtxt, vk.genfromtxt])
def test_text_as_a_spreadsheet_saves_it(read, tmp_path):
    (path := tmp_path / "a.csv").write_bytes(b"\xef\xbb\xbf1.5,2\r\n3,4\r\n\r\n")
    for source in (path, io.BytesIO(path.read_bytes())):
        assert_same(read(source, delimiter=","), [[1.5, 2], [3, 4]])
    with vk.set_default_dtype("float32"):
        assert read(path, delimiter=",").dtype == vk.float32
    columns = read(path, "f4,i2", delimiter=",", unpack=True)
    assert [x.dtype for x in columns] == [vk.float32, vk.int16]


def test_gradients_flow_back_through_an_iterator():
    x = vk.asarray([1.0, 2.0, 3.0], requires_grad=True)
    y = vk.fromiter((5 if k == 1 else x[k] * x[k] for k in range(9)), "float32", 3)
    y.backward([1, 10, 100])
    assert (y.tolist(), y.dtype, x.grad.tolist()) == ([1, 5, 9], vk.float32, [2, 0, 600])


def test_bytes_text_and_iterators():
    assert_same(vk.fromstring("1, 2", int, sep=","), [1, 2])
    assert_same(vk.fromiter((n * n for n in range(9)), "u1", 3), np.uint8([0, 1, 4]))
    x = vk.frombuffer(bytearray(b"\0\1\0\2"), ">u2")
    assert_same(x, np.uint16([1, 2]))
    with pytest.raises(ValueError, match="read-only"):
        x[0] = 1


def test_what_would_lose_data_is_refused(tmp_path):
    vk.save(path := tmp_path / "a.npy", VALUES)
    with pytest.raises(TypeError, match="no bfloat16"):
        vk.save(path, vk.ones(2, "bfloat16"))
    with pytest.raises(ValueError, match="cannot write through"):
        vk.load(path, "r+")
    assert_same(vk.load(path), VALUES)


def test_a_jitted_function_reads_its_file_on_every_call(tmp_path):
    path = str(tmp_path / "a.txt")
    read = vk.jit(lambda x: x + vk.loadtxt(path))

    def written_and_read(number):
        np.savetxt(path, [number])
        return read(vk.zeros(())).item()

    with pytest.warns(RuntimeWarning, match="it calls loadtxt"):
        assert [*map(written_and_read, range(3))] == [0, 1, 2]
