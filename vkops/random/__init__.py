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
    "beta",
    "binomial",
    "bytes",
    "chisquare",
    "choice",
    "default_rng",
    "dirichlet",
    "exponential",
    "f",
    "gamma",
    "geometric",
    "get_state",
    "gumbel",
    "hypergeometric",
    "laplace",
    "logistic",
    "lognormal",
    "logseries",
    "multinomial",
    "multivariate_normal",
    "negative_binomial",
    "noncentral_chisquare",
    "noncentral_f",
    "normal",
    "pareto",
    "permutation",
    "poisson",
    "power",
    "rand",
    "randint",
    "randn",
    "random",
    "random_integers",
    "random_sample",
    "ranf",
    "rayleigh",
    "sample",
    "seed",
    "set_state",
    "shuffle",
    "standard_cauchy",
    "standard_exponential",
    "standard_gamma",
    "standard_normal",
    "standard_t",
    "triangular",
    "uniform",
    "vonmises",
    "wald",
    "weibull",
    "zipf",
]

beta = _function_of(RandomState.beta)
binomial = _function_of(RandomState.binomial)
bytes = _function_of(RandomState.bytes)
chisquare = _function_of(RandomState.chisquare)
choice = _function_of(RandomState.choice)
dirichlet = _function_of(RandomState.dirichlet)
exponential = _function_of(RandomState.exponential)
f = _function_of(RandomState.f)
gamma = _function_of(RandomState.gamma)
geometric = _function_of(RandomState.geometric)
get_state = _function_of(RandomState.get_state)
gumbel = _function_of(RandomState.gumbel)
hypergeometric = _function_of(RandomState.hypergeometric)
laplace = _function_of(RandomState.laplace)
logistic = _function_of(RandomState.logistic)
lognormal = _function_of(RandomState.lognormal)
logseries = _function_of(RandomState.logseries)
multinomial = _function_of(RandomState.multinomial)
multivariate_normal = _function_of(RandomState.multivariate_normal)
negative_binomial = _function_of(RandomState.negative_binomial)
noncentral_chisquare = _function_of(RandomState.noncentral_chisquare)
noncentral_f = _function_of(RandomState.noncentral_f)
normal = _function_of(RandomState.normal)
pareto = _function_of(RandomState.pareto)
permutation = _function_of(RandomState.permutation)
poisson = _function_of(RandomState.poisson)
power = _function_of(RandomState.power)
rand = _function_of(RandomState.rand)
randint = _function_of(RandomState.randint)
randn = _function_of(RandomState.randn)
random = _function_of(RandomState.random)
random_integers = _function_of(RandomState.random_integers)
random_sample = _function_of(RandomState.random_sample)
ranf = _function_of(RandomState.random, "ranf")
rayleigh = _function_of(RandomState.rayleigh)
sample = _function_of(RandomState.random, "sample")
set_state = _function_of(RandomState.set_state)
shuffle = _function_of(RandomState.shuffle)
standard_cauchy = _function_of(RandomState.standard_cauchy)
standard_exponential = _function_of(RandomState.standard_exponential)
standard_gamma = _function_of(RandomState.standard_gamma)
standard_normal = _function_of(RandomState.standard_normal)
standard_t = _function_of(RandomState.standard_t)
triangular = _function_of(RandomState.triangular)
uniform = _function_of(RandomState.uniform)
vonmises = _function_of(RandomState.vonmises)
wald = _function_of(RandomState.wald)
weibull = _function_of(RandomState.weibull)
zipf = _function_of(RandomState.zipf)


def __getattr__(name: str) -> _NoReturn:
    raise _missing(__name__, name)


_publish(globals())
