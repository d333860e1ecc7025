"""The pipeline cache on disk, and all that may be wrong with it."""

import os
import stat
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import run_python
from vkops._runtime.disk_cache import DiskCache, key_of
from vkops._runtime.settings import read_settings

KEY, OTHER, DATA = key_of(b"one"), key_of(b"another"), bytes(range(256)) * 4
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it needs POSIX's permissions")


@pytest.fixture
def cache(tmp_path):
    cache = DiskCache(tmp_path / "vkops" / "pipelines")
    cache.store(KEY, DATA)
    return cache


def test_what_one_stores_another_loads(cache):
    again = DiskCache(cache.folder)
    assert (again.load(KEY), again.load(OTHER)) == (DATA, b"")
    assert os.listdir(cache.folder) == [KEY]


@pytest.mark.parametrize(
    "damage",
    [
        lambda stored: b"",
        lambda stored: stored[:20],
        lambda stored: stored[:-1],
        lambda stored: stored + b"\0",
        lambda stored: stored[:500] + bytes([stored[500] ^ 1]) + stored[501:],
        lambda stored: bytes(len(stored)),
    ],
)
def test_a_damaged_entry_is_ignored_and_then_replaced(cache, damage):
    path = cache.folder / KEY
    path.write_bytes(damage(path.read_bytes()))
    assert cache.load(KEY) == b""
    cache.store(KEY, DATA)
    assert cache.load(KEY) == DATA


def test_an_entry_under_another_key_is_ignored(cache):
    (cache.folder / KEY).rename(cache.folder / OTHER)
    assert cache.load(OTHER) == b""


@posix_only
def test_it_is_private_and_trusts_nothing_that_others_can_write(cache, monkeypatch):
    path = cache.folder / KEY
    modes = [stat.S_IMODE(each.stat().st_mode) for each in (path, *path.parents[:2])]
    assert modes == [0o600, 0o700, 0o700]
    with monkeypatch.context() as patch:
        patch.setattr(os, "geteuid", lambda: path.stat().st_uid + 1)
        assert cache.load(KEY) == b""
    path.chmod(0o666)
    cache.folder.chmod(0o777)
    cache.store(OTHER, DATA)
    assert (cache.load(KEY), os.listdir(cache.folder)) == (b"", [KEY])


@posix_only
@pytest.mark.parametrize("kind", ["mkdir", "mkfifo"])
def test_an_entry_that_is_no_file_is_harmless(cache, kind):
    getattr(os, kind)(cache.folder / OTHER, 0o700)
    assert cache.load(OTHER) == b""
    cache.store(OTHER, DATA)
    assert set(os.listdir(cache.folder)) == {KEY, OTHER}


def test_a_folder_that_cannot_be_made_is_harmless(cache):
    blocked = DiskCache(cache.folder / KEY / "pipelines")
    blocked.store(KEY, DATA)
    assert blocked.load(KEY) == b""


def test_it_stays_within_its_limit_by_dropping_its_least_recently_used(tmp_path):
    cache, keys = DiskCache(tmp_path, 16 * 4096), [key_of(bytes([i])) for i in range(40)]
    (tmp_path / "notes.txt").write_text("not ours")
    os.utime(tmp_path / "notes.txt", (0, 0))
    for age, key in enumerate(keys):
        cache.store(key, DATA)
        os.utime(tmp_path / key, (age, age))
        assert cache.load(keys[0]) == DATA
        assert len(os.listdir(tmp_path)) <= 16 + 1
    cache.store(KEY, bytes(3 * 4096))
    assert set(os.listdir(tmp_path)) == {"notes.txt", keys[0], *keys[-15:]}


def test_a_reader_sees_only_whole_entries_while_others_write(cache):
    def work(byte):
        own = DiskCache(cache.folder)
        for _ in range(20):
            own.store(KEY, bytes([byte]) * 50_000)
            loaded = own.load(KEY)
            # Windows refuses to open a file that is being replaced.
            assert len(loaded) == 50_000 or sys.platform == "win32"
            assert len(set(loaded)) <= 1

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert os.listdir(cache.folder) == [KEY]


def test_one_variable_moves_it_or_turns_it_off(tmp_path, monkeypatch):
    for variable in ("XDG_CACHE_HOME", "LOCALAPPDATA"):
        monkeypatch.setenv(variable, str(tmp_path))
    for choice, folder in ("", tmp_path / "vkops"), (str(tmp_path / "mine"), tmp_path / "mine"):
        monkeypatch.setenv("VKOPS_CACHE", choice)
        assert read_settings().cache.folder == folder / "pipelines"
    monkeypatch.setenv("VKOPS_CACHE", "0")
    assert read_settings().cache is None
    assert os.listdir(tmp_path) == []


def test_a_second_process_hands_the_driver_what_the_first_saved(tmp_path):
    code = """
        from vkops._runtime import disk_cache, pipelines
        # Lavapipe's data is a bare header, which would not be saved.
        pipelines.HEADER_BYTES = 0
        store, stored = disk_cache.DiskCache.store, []
        disk_cache.DiskCache.store = lambda *given: stored.append(store(*given))
        x = vk.asarray([1, 2], dtype="int32")
        print((x + x).tolist(), (x * x).tolist(), len(stored))
    """
    assert run_python(code, VKOPS_CACHE=str(tmp_path)) == "[2, 4] [1, 4] 2"
    damaged, _ = (tmp_path / "pipelines").iterdir()
    damaged.write_bytes(damaged.read_bytes()[:-1])
    assert run_python(code, VKOPS_CACHE=str(tmp_path)) == "[2, 4] [1, 4] 1"
