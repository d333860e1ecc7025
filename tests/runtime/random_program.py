"""A seeded random program, run step by step on the device and in NumPy.

Its arrays are uint32 squares, so every result is exact and any wrong element spreads. They have
few sizes and layouts, so that the host runs from cached plans and gets well ahead of the device.
"""

import random

import numpy as np

import vkops as vk

# Each side, and how often it is chosen. The last is past the allocator's limit for small blocks.
SIDES = {6: 45, 24: 35, 96: 19, 520: 1}
LARGER = dict(zip(SIDES, list(SIDES)[1:], strict=False))
SLOTS = 6


def _update(x, y):
    x += y * 3 + 1
    return (x ^ y) + x.sum(axis=0, dtype="uint32")


_JITTED = {side: vk.jit(_update) for side in SIDES}


class RandomProgram:
    """Holds pairs of a device array and a NumPy array, which share memory with others alike."""

    def __init__(self, seed):
        self.seed, self.done = seed, 0
        self._random, self._values = random.Random(seed), np.random.default_rng(seed)
        self._pairs = {side: [self._upload(side) for _ in range(SLOTS)] for side in SIDES}
        self._steps = {
            self._add: 25,
            self._subtract_in_place: 20,
            self._assign: 10,
            self._view: 15,
            self._window: 8,
            self._scan: 5,
            self._jit: 8,
            self._upload: 5,
            self._discard: 3.5,
            self._read: 0.5,
            self._empty_cache: 0.01,
        }

    def run(self, ops):
        """Take this many more steps, and then compare every array."""
        for _ in range(ops):
            (step,) = self._random.choices(list(self._steps), self._steps.values())
            (side,) = self._random.choices(list(SIDES), SIDES.values())
            # A result takes the place of some pair, and so may free its memory.
            if pair := step(side):
                self._pairs[side][self._random.randrange(SLOTS)] = pair
            self.done += 1
        for pairs in self._pairs.values():
            for pair in pairs:
                self._compare(*pair)

    def _pick(self, side):
        return self._random.choice(self._pairs[side])

    def _compare(self, x, a):
        wrong = np.count_nonzero(np.asarray(x) != a)
        assert not wrong, f"seed {self.seed}, op {self.done}: {wrong} of {a.size} are wrong"

    def _upload(self, side):
        a = self._values.integers(1 << 32, size=(side, side), dtype="uint32")
        return vk.asarray(a), a

    def _add(self, side):
        (x, a), (y, b) = self._pick(side), self._pick(side)
        return x + y, a + b

    def _subtract_in_place(self, side):
        (x, a), (y, b) = self._pick(side), self._pick(side)
        x -= y
        a -= b

    def _assign(self, side):
        (x, a), (y, b) = self._pick(side), self._pick(side)
        x[...] = y
        a[...] = b

    def _view(self, side):
        x, a = self._pick(side)
        return (x.T, a.T) if self._random.random() < 0.5 else (x[::-1, ::-1], a[::-1, ::-1])

    def _window(self, side):
        if side not in LARGER:
            return None
        x, a = self._pick(LARGER[side])
        if max(map(abs, x.strides)) != x.itemsize * len(x):
            return None
        starts = (self._random.randrange(0, len(x) - side, 4) for _ in range(2))
        key = tuple(slice(start, start + side) for start in starts)
        return x[key], a[key]

    def _scan(self, side):
        x, a = self._pick(side)
        return vk.cumsum(x, axis=1, dtype="uint32"), np.cumsum(a, axis=1, dtype="uint32")

    def _jit(self, side):
        (x, a), (y, b) = self._pick(side), self._pick(side)
        return _JITTED[side](x, y), _update(a, b)

    def _discard(self, side):
        """Frees memory that a queued kernel has yet to write."""
        x, _ = self._pick(side)
        x + x

    def _read(self, side):
        self._compare(*self._pick(side))

    def _empty_cache(self, side):
        vk.empty_cache()
