"""Random numbers, made on the device. It follows `numpy.random`, but gives other numbers."""

from typing import NoReturn as _NoReturn

# NumPy's own, which run on the host. Here they serve as seeds.
from numpy.random import MT19937, PCG64, PCG64DXSM, SFC64, Philox, SeedSequence

from vkops._public import missing as _missing
from vkops._public import publish as _publish
from vkops.random._bits import BitGenerator
from vkops.random._generator import Generator, default_rng
from vkops.random._global import function_of as _function_of
from vkops.random._global import seed
from vkops.random._legacy import RandomState

__all__ = [
    "MT19937",
    "PCG64",
    "PCG64DXSM",
    "SFC64",
    "BitGenerator",
    "Generator",
    "Philox",
    "RandomState",
    "SeedSequence",
    "bytes",
    "choice",
    "default_rng",
    "get_state",
    "normal",
    "permutation",
    "rand",
    "randint",
    "randn",
    "random",
    "random_integers",
    "random_sample",
    "ranf",
    "sample",
    "seed",
    "set_state",
    "shuffle",
    "standard_normal",
    "uniform",
]

bytes = _function_of(RandomState.bytes)
choice = _function_of(RandomState.choice)
get_state = _function_of(RandomState.get_state)
normal = _function_of(RandomState.normal)
permutation = _function_of(RandomState.permutation)
rand = _function_of(RandomState.rand)
randint = _function_of(RandomState.randint)
randn = _function_of(RandomState.randn)
random = _function_of(RandomState.random)
random_integers = _function_of(RandomState.random_integers)
random_sample = _function_of(RandomState.random, "random_sample")
ranf = _function_of(RandomState.random, "ranf")
sample = _function_of(RandomState.random, "sample")
set_state = _function_of(RandomState.set_state)
shuffle = _function_of(RandomState.shuffle)
standard_normal = _function_of(RandomState.standard_normal)
uniform = _function_of(RandomState.uniform)


def __getattr__(name: str) -> _NoReturn:
    raise _missing(__name__, name)


_publish(globals())
