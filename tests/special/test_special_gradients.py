"""First and second derivatives, also where their usual formulas fail."""

import mpmath
import numpy as np
import pytest

import vkops as vk
from tests.gradients import check_gradients
from tests.support import assert_close
from vkops import special

LINE, POSITIVE, UNIT = [-3.3, -0.6, 0.4, 2.7], [0.3, 0.9, 2.5, 9.0], [0.1, 0.45, 0.6, 0.9]
OTHER = [9.0, 2.5, 1.0, 0.3]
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
    "gammaincc": (lambda x: special.gammaincc(OTHER, x), POSITIVE),
    "betainc": (lambda x: special.betainc(POSITIVE, OTHER, x), UNIT),
    "betaincc": (lambda x: special.betaincc(OTHER, POSITIVE, x), UNIT),
    "polygamma": (lambda x: special.polygamma([0.0, 1, 2, 3], x), POSITIVE),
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
def test_a_complex_gradient():
    check_gradients(special.log_ndtr, COMPLEX, directions=1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("function", "x", "want"),
    [
        (special.log_ndtr, -1e9, 1e9),
        (special.erfcx, 1e9, -1e-18 / np.sqrt(np.pi)),
        (special.expit, 100.0, np.exp(-100)),
        (special.exprel, 1e-12, 0.5 + 1e-12 / 3),
        (special.exprel, -1e9, 1e-18),
        (lambda x: special.gammainc([1e12] * 4, x), 1e12, (1 - 1e-12 / 12) / np.sqrt(2e12 * np.pi)),
        (lambda x: special.gammainc([1.0] * 4, x), 0.0, 1),
        (lambda x: special.betainc([3.0] * 4, [1.0] * 4, x), 1.0, 3),
        (lambda y: special.xlogy(0, y), 0.0, 0),
        (lambda x: special.xlogy(x, 0), 0.0, 0),
        (lambda y: special.rel_entr(0, y), 0.0, 0),
        (lambda x: special.rel_entr(x, 0), 0.0, 0),
        (special.i1, -720.0, np.inf),
        (lambda b: special.betaln([2.0] * 4, b), 1e12, (-1e-12 - 1 / (1e12 + 1))),
    ],
)
def test_slopes_where_the_plain_formula_fails(function, x, want):
    got = vk.grad(lambda x: function(x).sum())(vk.asarray([x] * 4))
    assert_close(got, np.full(4, want, float), rtol=1e-14)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["i0e", "i1e", "k0e", "k1e"])
def test_slopes_of_scaled_bessel_functions_far_out(name):
    bessel, sign = (mpmath.besseli, -1) if name[0] == "i" else (mpmath.besselk, 1)
    x = [25.5, 1e3, 1e12, 40.0 * sign]
    with mpmath.workdps(30):
        want = [
            float(mpmath.diff(lambda t: bessel(int(name[1]), t) * mpmath.exp(sign * abs(t)), at))
            for at in x
        ]
    got = vk.grad(lambda x: getattr(special, name)(x).sum())(vk.asarray(x))
    assert_close(got, np.array(want), rtol=1e-14)


@pytest.mark.parametrize(
    "function",
    [
        special.zeta,
        lambda s: special.zeta(s, POSITIVE),
        lambda a: special.gammainc(a, POSITIVE),
        lambda b: special.betainc(POSITIVE, b, UNIT),
        lambda n: special.polygamma(n, POSITIVE),
    ],
)
def test_an_operand_with_no_formula_raises(function):
    with pytest.raises(RuntimeError, match="not differentiable"):
        vk.grad(lambda x: function(x).sum())(vk.asarray([3.0] * 4))
