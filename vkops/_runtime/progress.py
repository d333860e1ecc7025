"""A line on the terminal during a long wait."""

import contextlib
import math
import os
import sys
import threading
import time
from typing import Self

QUIET_SECONDS = 2.0
BAR_COLUMNS = 30
# Threads that wait at the same time would write over each other.
_line = threading.Lock()
# Waits with less than this between them are one to the user, as in a first step without jit.
GAP_SECONDS = 0.25


class _Streak(threading.local):
    """A thread's last waits in a row: when they ended, how long they took, and their work."""

    end = -math.inf
    seconds = 0.0
    total = 0


_streak = _Streak()


class Progress:
    """Counts finished work on stderr, if that is a terminal and the wait is long, and erases it."""

    def __init__(self, label: str, total: int, *, bar: bool = False) -> None:
        now = time.monotonic()
        if now - _streak.end > GAP_SECONDS:
            _streak.seconds, _streak.total = 0.0, 0
        self._label, self._total = label, _streak.total + total
        self._start = now - _streak.seconds
        self._bar, self._has_line = bar, False
        self._shown = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        _streak.end = time.monotonic()
        _streak.seconds, _streak.total = _streak.end - self._start, self._total
        if self._has_line:
            try:
                _write(f"\r{'':{len(self._shown)}}\r")
            finally:
                _line.release()

    def update(self, left: int) -> None:
        seconds = time.monotonic() - self._start
        if not left or seconds < QUIET_SECONDS or not (columns := _columns()):
            return
        self._has_line = self._has_line or _line.acquire(blocking=False)
        done = self._total - left
        bar = f"[{'#' * (BAR_COLUMNS * done // self._total):{BAR_COLUMNS}}] " if self._bar else ""
        text = f"{self._label}: {bar}{done} of {self._total} done, {int(seconds)} s"
        # A line that wraps could not be erased.
        text = text[: columns - 1]
        if self._has_line and text != self._shown:
            self._shown = text
            _write(f"\r{text}")


def _columns() -> int:
    """The width of the terminal that stderr is, or 0. It may be None, closed or no real file."""
    try:
        if not sys.stderr.isatty():
            return 0
        return os.get_terminal_size(sys.stderr.fileno()).columns or 80
    except (AttributeError, OSError, ValueError):
        return 0


def _write(text: str) -> None:
    with contextlib.suppress(AttributeError, OSError, ValueError):
        sys.stderr.write(text)
        sys.stderr.flush()
