"""The pipeline cache on disk: one file for each pipeline, with the driver's data for it.

Drivers trust that data, and run it on the GPU. So a file is used only if it is the user's own and
its checksum holds. Whatever goes wrong here costs a compilation, and raises nothing.
"""

import contextlib
import hashlib
import os
import re
import stat
import sys
from pathlib import Path

MAX_BYTES = 256 << 20
# A file takes whole blocks.
_BLOCK_BYTES = 4096
_CHECKSUM_BYTES = hashlib.sha256().digest_size
# An entry, or one that is being written. Nothing else is ever deleted.
_OURS = re.compile(r"[0-9a-f]{64}(\.[0-9a-f]{16})?")
# Opening a named pipe would block.
_FLAGS = sum(getattr(os, name, 0) for name in ("O_BINARY", "O_NOFOLLOW", "O_NONBLOCK"))


def default_folder() -> Path | None:
    """vkops's folder among the user's caches, if the user has such a place."""
    home = os.path.expanduser("~")
    variable, usual = {
        "darwin": ("XDG_CACHE_HOME", "Library/Caches"),
        "win32": ("LOCALAPPDATA", "AppData/Local"),
    }.get(sys.platform, ("XDG_CACHE_HOME", ".cache"))
    places = Path(os.environ.get(variable, "")), Path(home, usual)
    return next((place / "vkops" for place in places if place.is_absolute()), None)


def key_of(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()


class DiskCache:
    """Data by `key_of`, for any number of threads and processes. The least recently used goes."""

    def __init__(self, folder: Path, limit: int = MAX_BYTES) -> None:
        self.folder = folder
        self._limit = limit
        # No entry is larger than this, and trimming leaves room for as much.
        self._slack = limit // 8
        self._room = 0

    def load(self, key: str) -> bytes:
        """The data that was stored under this key, or nothing."""
        path = os.path.join(self.folder, key)
        with contextlib.suppress(OSError), open(path, "rb", 0, opener=_open) as file:
            status = os.fstat(file.fileno())
            if stat.S_ISREG(status.st_mode) and _is_private(status):
                stored = file.read(min(status.st_size, self._slack))
                data = stored[_CHECKSUM_BYTES:]
                if stored[:_CHECKSUM_BYTES] == _checksum(key, data):
                    with contextlib.suppress(OSError):
                        os.utime(path)
                    return data
        return b""

    def store(self, key: str, data: bytes) -> None:
        size = _on_disk(_CHECKSUM_BYTES + len(data))
        if size > self._slack:
            return
        with contextlib.suppress(OSError):
            self.folder.parent.mkdir(0o700, parents=True, exist_ok=True)
            self.folder.mkdir(0o700, exist_ok=True)
            if not _is_private(self.folder.stat()):
                return
            if size > self._room:
                self._trim()
            self._room -= size
            # Readers see all of a file or none. One that a power cut tears fails its checksum.
            partial = self.folder / f"{key}.{os.urandom(8).hex()}"
            try:
                with open(partial, "xb", opener=_open) as file:
                    file.write(_checksum(key, data) + data)
                os.replace(partial, self.folder / key)
            except BaseException:
                partial.unlink(missing_ok=True)
                raise

    def _trim(self) -> None:
        entries = []
        for name in filter(_OURS.fullmatch, os.listdir(self.folder)):
            # Another process may be trimming too.
            with contextlib.suppress(OSError):
                status = os.lstat(os.path.join(self.folder, name))
                entries.append((status.st_mtime_ns, _on_disk(status.st_size), name))
        total = 0
        for _, size, name in sorted(entries, reverse=True):
            total += size
            if total > self._limit - self._slack:
                with contextlib.suppress(OSError):
                    (self.folder / name).unlink()
        self._room = self._slack


def _open(path: str, flags: int) -> int:
    return os.open(path, flags | _FLAGS, 0o600)


def _checksum(key: str, data: bytes) -> bytes:
    """It covers the key, so that a file under another's name fails it."""
    return hashlib.sha256(key.encode() + data).digest()


def _on_disk(size: int) -> int:
    return size + -size % _BLOCK_BYTES


def _is_private(status: os.stat_result) -> bool:
    """Whether only this user can have written it. On Windows, the profile's rights see to that."""
    if sys.platform == "win32":
        return True
    return status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
