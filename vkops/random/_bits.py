"""The bit generator: a place in a Philox stream, and the seeds that lead to one."""

import abc
import copy
from collections.abc import Mapping, Sequence
from typing import Any, Self, SupportsIndex, TypeAlias

import numpy as np
from numpy.random import SeedSequence
from numpy.typing import NDArray

from vkops import _dtypes
from vkops._array import Array, as_numpy, upload
from vkops._errors import TraceError
from vkops._ops.arguments import as_count
from vkops._public import check_format
from vkops._runtime.device import Device, DeviceLike, as_device
from vkops._tracing import is_tracing, refuse_replay

_Entropy: TypeAlias = int | np.integer | Sequence[int] | NDArray[Any] | Array
_OnHost: TypeAlias = np.random.BitGenerator | np.random.Generator | np.random.RandomState
Seed: TypeAlias = _Entropy | SeedSequence | _OnHost | None

ALGORITHM = "Philox4x32-10"
# A state is the counter, low words first, and then the key. A seed gives all but the first two.
COUNTER_WORDS, STATE_WORDS, SEEDED_WORDS = 4, 6, 4
_PICKLE_FORMAT = 1


def as_seed_sequence(seed: Seed) -> SeedSequence:
    """One of NumPy's generators gives its next numbers as entropy, and so moves on."""
    if seed is None and is_tracing():
        raise TraceError(
            "default_rng: a generator made inside a jit function would give the same numbers "
            "on every call; make it outside the function"
        )
    source: Any = getattr(seed, "_bit_generator", seed)
    if isinstance(source, SeedSequence):
        return source
    if isinstance(source, np.random.BitGenerator):
        source = source.random_raw(SEEDED_WORDS)
    return SeedSequence(_on_host(source))


def _on_host(entropy: Any) -> Any:
    if isinstance(entropy, (list, tuple)):
        return [*map(_on_host, entropy)]
    return entropy.tolist() if isinstance(entropy, (Array, np.ndarray)) else entropy


class BitGenerator(metaclass=abc.ABCMeta):  # noqa: B024
    """A stream of Philox4x32-10 bits on one device, from which a `Generator` draws.

    NumPy's bit generators count as instances too, since `Generator` takes them as seeds.
    """

    __slots__ = ("_seeds", "_state")
    _jit_fields = ("_state",)

    def __init__(self, seed: Seed = None, *, device: DeviceLike = None) -> None:
        self._seeds = as_seed_sequence(seed)
        words = np.zeros(STATE_WORDS, _dtypes.uint32)
        words[-SEEDED_WORDS:] = self._seeds.generate_state(SEEDED_WORDS)
        self._state = upload(words, as_device(device))

    @property
    def device(self) -> Device:
        """The device that holds the state."""
        return self._state.device

    @property
    def seed_seq(self) -> SeedSequence:
        """The seeds that it was made from; its key, if those were not kept."""
        if not hasattr(self, "_seeds"):
            self._seeds = as_seed_sequence(self._state[-SEEDED_WORDS:])
        return self._seeds

    @property
    def state(self) -> dict[str, Any]:
        """The place in the stream, read from the device. Assign it to go back there."""
        words = self._state.tolist()
        place = {"counter": words[:COUNTER_WORDS], "key": words[COUNTER_WORDS:]}
        return {"bit_generator": ALGORITHM, "state": place}

    @state.setter
    def state(self, saved: Mapping[str, Any]) -> None:
        if not isinstance(saved, Mapping):
            raise TypeError(f"state must be a dict, not {type(saved).__name__}")
        if (algorithm := saved.get("bit_generator")) != ALGORITHM:
            raise ValueError(f"state must be one of {ALGORITHM}, not of {algorithm}")
        counter, key = (as_numpy(saved["state"][x], _dtypes.uint32) for x in ("counter", "key"))
        if (counter.shape, key.shape) != ((COUNTER_WORDS,), (STATE_WORDS - COUNTER_WORDS,)):
            raise ValueError("state must have a counter of 4 words and a key of 2")
        # In place, since jitted functions capture the array.
        self._state[...] = np.concatenate([counter, key])

    def spawn(self, n_children: SupportsIndex) -> list[Self]:
        """New independent streams, which follow from the seed. This one stays where it is."""
        count = as_count("spawn", "n_children", n_children)
        refuse_replay("it calls `spawn`")
        return [type(self)(each, device=self.device) for each in self.seed_seq.spawn(count)]

    def __copy__(self) -> Self:
        return copy.deepcopy(self)

    def __getstate__(self) -> dict[str, Any]:
        seeds = {"seeds": self._seeds.state} if hasattr(self, "_seeds") else {}
        return {"format": _PICKLE_FORMAT, "state": self._state, **seeds}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        check_format("generator", saved["format"], _PICKLE_FORMAT)
        self._state = saved["state"]
        if "seeds" in saved:
            self._seeds = SeedSequence(**saved["seeds"])

    def __repr__(self) -> str:
        return f"BitGenerator({ALGORITHM}, {self.device})"


BitGenerator.register(np.random.BitGenerator)
