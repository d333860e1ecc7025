"""First and second derivatives, also where their usual formulas fail."""

import numpy as np
import pytest

import vkops as vk
from tests.gradients import check_gradients
from tests.support import assert_close
from vkops import special

LINE, POSITIVE, UNIT = [-3.3, -0.6, 0.4, 2.7], [0.3, 0.9, 2.5, 9.0], [0.1, 0.45, 0.6, 0.9]
OTHER = POSITIVE[::-1]
COMPLEX = [0.3 + 1j, -1.2 - 0.4j, 2 + 0.1j, 0.7 - 2j]
DOMAINS = {
    "gamma gammaln psi erf erfc erfcx ndtr log_ndtr expit log_expit j0 i0": [LINE],
    "j1 i1 i1e exprel": [[*LINE[1:], 0.0]],
    "i0e": [LINE],
    "rgamma": [[-3.0, 0.0, -0.6, 2.7]],
    "loggamma y0 y1 k0 k1 k0e k1e entr": [POSITIVE],
    "erfinv erfcinv ndtri logit": [UNIT],
    "beta betaln xlogy xlog1py rel_entr kl_div": [POSITIVE, OTHER],
}
CASES = {
    **{n: (getattr(special, n), *x) for names, x in DOMAINS.items() for n in names.split()},
    "gammainc": (lambda x: special.gammainc(OTHER, x), POSITIVE),
    "gammaincc": (lambda x: special.gammaincc(1, x), POSITIVE),
    "betainc": (lambda x: special.betainc(POSITIVE, OTHER, x), UNIT),
    "betaincc": (lambda x: special.betaincc(1, OTHER, x), UNIT),
    "polygamma": (lambda x: special.polygamma([0, 1, 2, 3], x), POSITIVE),
    "zeta": (lambda q: special.zeta(2.5, q), POSITIVE),
    "multigammaln": (lambda a: special.multigammaln(a + 1, 3), POSITIVE),
    "logsumexp": (lambda a, b: special.logsumexp(a, b=b), LINE, [0.0, 0.5, 1, 2]),
}
QUICK = ("gammaln", "log_ndtr")


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=() if n in QUICK else pytest.mark.slow) for n in CASES]
)
def test_two_derivatives(name):
    check_gradients(*CASES[name], order=2, directions=1, tolerance=2e-6)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["erfcx", "log_ndtr"])
def test_complex_gradients(name):
    check_gradients(getattr(special, name), COMPLEX, directions=1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("function", "x", "want"),
    [
        (special.log_ndtr, -1e9, 1e9),
        (special.erfcx, 1e9, -1e-18 / np.sqrt(np.pi)),
        (special.expit, 100.0, np.exp(-100)),
        (special.exprel, 1e-12, 0.5 + 1e-12 / 3),
        (special.exprel, -1e9, 1e-18),
        (lambda x: special.gammainc(1e12, x), 1e12, (1 - 1e-12 / 12) / np.sqrt(2e12 * np.pi)),
        (lambda x: special.gammainc(1, x), 0.0, 1),
        (lambda x: special.betainc(3, 1, x), 1.0, 3),
        (lambda y: special.xlogy(0, y), 0.0, 0),
        (lambda x: special.xlogy(x, 0), 0.0, 0),
        (lambda y: special.rel_entr(0, y), 0.0, 0),
        (lambda b: special.betaln(2, b), 1e12, (-1e-12 - 1 / (1e12 + 1))),
    ],
)
def test_slopes_where_the_plain_formula_fails(function, x, want):
    assert_close(vk.grad(function)(vk.asarray(x)), np.float64(want), rtol=1e-14)


@pytest.mark.parametrize(
    "function",
    [
        special.zeta,
        lambda s: special.zeta(s, 2),
        lambda a: special.gammainc(a, 2),
        lambda b: special.betainc(2, b, 0.5),
        lambda n: special.polygamma(n, 2),
    ],
)
def test_an_operand_with_no_formula_raises(function):
    with pytest.raises(RuntimeError, match="not differentiable"):
        vk.grad(function)(vk.asarray(3.0))
