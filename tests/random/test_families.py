"""Each named distribution against SciPy's, and its arguments against NumPy's. Seeds are fixed."""

import inspect
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import special, stats

import vkops as vk
from tests.support import assert_same, run_python

SIGNIFICANCE = 1e-4
DRAWS = 40_000
LEVELS = [0.001, 0.01, *np.linspace(0.05, 0.95, 19), 0.99, 0.999]


def zipf(a):
    """SciPy's sums its chances one by one, and does not end where the integers do."""

    def below(k):
        return special.zeta(a) - special.zeta(a, k + 1.0)

    return SimpleNamespace(cdf=lambda k: below(k) / below(2.0**63))


def von_mises(mu, kappa):
    wrapping = stats.vonmises(kappa, mu)
    return SimpleNamespace(cdf=lambda x: wrapping.cdf(x) - wrapping.cdf(-np.pi))


# SciPy's distribution for NumPy's parameters, and values of those. The first are ordinary.
CONTINUOUS = {
    "beta": (stats.beta, (2, 5), (0.5, 0.5), (1e-3, 1e-3), (1e-3, 4), (1e6, 3e6), (1, 1e8)),
    "chisquare": (stats.chi2, (3,), (1e-2,), (1e8,)),
    "exponential": (lambda scale: stats.expon(0, scale), (2,), (1e-20,), (1e30,)),
    "f": (stats.f, (4, 7), (1e-2, 1e-2), (1e6, 1e6), (1, 1e8)),
    "gamma": (lambda k, scale: stats.gamma(k, 0, scale), (2.5, 3), (1e-3, 1e3), (1e8, 1e-8)),
    "gumbel": (stats.gumbel_r, (1, 2), (-1e30, 1e29)),
    "laplace": (stats.laplace, (1, 2), (0, 1e-20)),
    "logistic": (stats.logistic, (1, 2), (0, 1e30)),
    "lognormal": (lambda mu, s: stats.lognorm(s, 0, np.exp(mu)), (1, 0.5), (-5, 15), (0, 1e-3)),
    "noncentral_chisquare": (stats.ncx2, (3, 2), (0.5, 1), (1e-2, 1e-2), (1, 1e8), (1e6, 30)),
    "noncentral_f": (stats.ncf, (3, 9, 2), (0.02, 0.02, 0.5), (0.5, 1e4, 1e4)),
    "pareto": (stats.lomax, (3,), (0.02,), (1e12,)),
    "power": (stats.powerlaw, (3,), (1e-2,), (1e3,)),
    "rayleigh": (lambda scale: stats.rayleigh(0, scale), (2,), (1e30,)),
    "standard_cauchy": (stats.cauchy, ()),
    "standard_exponential": (stats.expon, ()),
    "standard_gamma": (stats.gamma, (3,), (1e-3,), (0.4,), (1,), (50,), (1e8,)),
    "standard_t": (stats.t, (4,), (0.02,), (1e12,)),
    "triangular": (
        lambda a, m, b: stats.triang((m - a) / (b - a), a, b - a),
        *[(-1, 0, 3), (0, 0, 1e30), (1, 2, 2)],
    ),
    "vonmises": (von_mises, (1, 2), (3, 0.5), (0, 1e-10), (-2, 900), (0, 1e14)),
    "wald": (lambda mu, s: stats.invgauss(mu / s, 0, s), (2, 3), (1e6, 1e-6), (1, 1e6)),
    "weibull": (stats.weibull_min, (1.5,), (0.02,), (1e3,)),
}
DISCRETE = {
    "binomial": (
        stats.binom,
        *[(10, 0.3), (1, 0.5), (63, 0.5), (64, 0.5), (200, 0.83), (5000, 0.999)],
        *[(10**12, 0.3), (10**12, 1e-12), (10**12, 1 - 1e-10)],
    ),
    "geometric": (stats.geom, (0.3,), (0.99,), (1e-15,)),
    "hypergeometric": (
        lambda good, bad, n: stats.hypergeom(good + bad, good, n),
        *[(12, 8, 7), (1, 1, 1), (3, 900, 40), (900, 30, 800), (10**4, 3 * 10**4, 5000)],
        (9 * 10**8, 2 * 10**8, 300),
    ),
    "logseries": (stats.logser, (0.6,), (0.01,), (0.9999,)),
    "negative_binomial": (stats.nbinom, (4, 0.3), (1e-2, 1e-6), (1e12, 0.5), (1e9, 1 - 1e-9)),
    "poisson": (stats.poisson, (4,), (0.01,), (31.9,), (32,), (100.7,), (1e6,), (1e15,)),
    "zipf": (zipf, (2,), (1.01,), (8,)),
}
FAMILIES = CONTINUOUS | DISCRETE
ORDINARY = {name: row[1] for name, row in FAMILIES.items()}


def draw(name, *parameters, seed=0, **options):
    return getattr(vk.random.default_rng(seed), name)(*parameters, **options)


def assert_fits(values, distribution, guide):
    """Pearson's test, on bins that end at quantiles of `guide` where rounding hides nothing."""
    values = np.asarray(values)
    assert not np.isnan(values).any()
    edges = np.unique(np.quantile(guide, LEVELS, method="lower"))
    if values.dtype.kind == "f":
        info = np.finfo(values.dtype)
        edges = edges[(abs(edges) > info.tiny / info.eps) & (abs(edges) < info.max * info.eps)]
        below, above = (distribution.cdf(edges * (1 + step)) for step in (-info.eps, info.eps))
        edges = edges[abs(above - below) < 2e-3]
    expected = np.diff([0, *distribution.cdf(edges), 1]) * values.size
    seen = np.bincount(np.searchsorted(edges, values), minlength=expected.size)
    possible = expected > 1e-6
    assert possible.sum() > 1
    assert not seen[~possible].any()
    assert stats.chisquare(seen[possible], expected[possible]).pvalue > SIGNIFICANCE


@pytest.mark.parametrize(
    ("name", "parameters"),
    [(name, each) for name, row in FAMILIES.items() for each in row[1:]],
    ids=str,
)
def test_values_follow_scipys_distribution(name, parameters):
    guide = getattr(np.random.default_rng(0), name)(*parameters, size=DRAWS)
    distribution = FAMILIES[name][0](*parameters)
    for options in ({}, {"dtype": "float32"})[: 1 + (name in CONTINUOUS)]:
        values = draw(name, *parameters, size=DRAWS, **options)
        assert values.dtype == options.get("dtype", guide.dtype)
        assert_fits(values, distribution, guide[~np.isnan(guide)])


def test_rare_events_come_at_their_rate():
    for name, parameters in (("poisson", [1e-6]), ("binomial", [10**12, 1e-18])):
        seen = draw(name, *parameters, size=1 << 22).sum().item()
        assert 0 < seen < stats.poisson(2**22 * 1e-6).isf(SIGNIFICANCE)


@pytest.mark.parametrize(
    ("name", "parameters", "mean", "variance"),
    [
        ("poisson", [9e18], 9 * 10**18, 9e18),
        ("binomial", [2**63 - 1, 0.75], 3 * 2**61, 3 * 2**59),
        ("hypergeometric", [4 * 10**17] * 3, 2 * 10**17, 5e16),
    ],
)
def test_counts_past_float64_keep_their_last_bits(name, parameters, mean, variance):
    values = np.asarray(getattr(vk.random.RandomState(0), name)(*parameters, DRAWS))
    assert stats.kstest((values - mean) / variance**0.5, "norm").pvalue > SIGNIFICANCE
    assert stats.chisquare(np.bincount(values % 16)).pvalue > SIGNIFICANCE


@pytest.mark.parametrize("alpha", [[1, 2, 0, 3.5], [1e-3, 2e-3, 0, 1e-3], [1e6, 1, 0, 1e7]])
def test_dirichlets_shares_are_betas(alpha):
    shares = np.asarray(draw("dirichlet", alpha, DRAWS))
    np.testing.assert_allclose(shares.sum(-1), 1, rtol=1e-14)
    assert not shares[:, 2].any()
    for part in ([0], [3], [0, 1]):
        beta = stats.beta(own := np.take(alpha, part).sum(), sum(alpha) - own)
        assert_fits(shares[:, part].sum(-1), beta, beta.rvs(DRAWS, random_state=0))


@pytest.mark.parametrize("method", ["svd", "eigh", "cholesky"])
def test_a_multivariate_normals_projections_are_normal(method):
    mean, cov = np.array([1, -2, 0]), np.array([[4, 1, -1], [1, 2, 0], [-1, 0, 0.5]])
    values = np.asarray(draw("multivariate_normal", mean, cov, DRAWS, method=method))
    for along in ([1, 0, 0], [0, 1, -1], [1, 1, 2]):
        normal = stats.norm(mean @ along, np.sqrt(along @ cov @ along))
        assert stats.kstest(values @ along, normal.cdf).pvalue > SIGNIFICANCE


def test_a_covariance_may_be_singular_but_not_indefinite():
    values = vk.random.multivariate_normal([0, 5], np.ones((2, 2)), (3, 4), dtype="float32")
    np.testing.assert_allclose(np.diff(np.asarray(values)), np.full((3, 4, 1), 5), atol=0.01)
    indefinite = [0, 0], [[1, 2], [2, 1]]
    with pytest.warns(RuntimeWarning, match="semidefinite"):
        draw("multivariate_normal", *indefinite)
    with pytest.raises(ValueError, match="semidefinite"):
        draw("multivariate_normal", *indefinite, check_valid="raise")
    assert draw("multivariate_normal", *indefinite, check_valid="ignore").shape == (2,)


@pytest.mark.parametrize("n", [7, 10**12])
def test_a_multinomials_parts_are_binomials(n):
    p = np.array([0.1, 0, 0.25, 0.05, 0.6])
    counts = np.asarray(draw("multinomial", n, [*p[:-1], 0], DRAWS))
    assert (counts.sum(-1) == n).all()
    assert not counts[:, 1].any()
    for part in ([0], [3], [4], [0, 2], [3, 4]):
        guide = np.random.default_rng(0).binomial(n, p[part].sum(), DRAWS)
        assert_fits(counts[:, part].sum(-1), stats.binom(n, p[part].sum()), guide)


def test_a_multivariate_hypergeometrics_parts_are_hypergeometric():
    colors = np.array([5, 0, 12, 3, 9])
    counts = np.asarray(draw("multivariate_hypergeometric", colors, 11, DRAWS))
    assert (counts.sum(-1) == 11).all()
    for part in ([0], [4], [1, 2], [0, 3]):
        marginal = stats.hypergeom(29, colors[part].sum(), 11)
        assert_fits(counts[:, part].sum(-1), marginal, np.arange(11))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("dirichlet", ([1, 2],)),
        ("dirichlet", ([], (2, 3))),
        ("multinomial", (5, [1], 3)),
        ("multinomial", ([[5], [6]], [[0.5, 0.5]] * 3)),
        ("multinomial", ([5, 6], [0.2, 0.3, 0.5], (0, 2))),
        ("multivariate_hypergeometric", ([], 0, 2)),
        ("multivariate_hypergeometric", ([3, 4], 2)),
    ],
    ids=str,
)
def test_vectors_have_numpys_shapes(name, arguments):
    got, want = draw(name, *arguments), getattr(np.random.default_rng(), name)(*arguments)
    assert (got.shape, got.dtype) == (want.shape, want.dtype)


@pytest.mark.parametrize("name", FAMILIES)
def test_an_element_depends_on_its_own_parameters_alone(name):
    columns = [ORDINARY[name], FAMILIES[name][-1]]
    arrays = [np.array(each) for each in zip(*columns, strict=True)]
    mixed = [vk.asarray(x[::-1])[::-1] if i % 2 == 0 else x.tolist() for i, x in enumerate(arrays)]
    got = draw(name, *mixed, size=(5, 2))
    for column, parameters in enumerate(columns):
        assert_same(got[:, column], draw(name, *parameters, size=(5, 2))[:, column])
    assert draw(name, *ORDINARY[name], size=(0, 2)).shape == (0, 2)
    assert hash(draw(name, *ORDINARY[name])) == hash(draw(name, *ORDINARY[name], size=()).item())


@pytest.mark.parametrize("name", FAMILIES)
def test_edges_of_the_domain_are_numpys(name):
    """The same error, on the host or the device; or NaN, or a constant, where NumPy gives that."""
    for place in range(len(ORDINARY[name])):
        for value in (-1, 0, 1, np.nan):
            given = [*ORDINARY[name][:place], value, *ORDINARY[name][place + 1 :]]
            on_device = [vk.asarray([each]) for each in given]
            try:
                want = getattr(np.random.default_rng(0), name)(*given, size=200)
            except ValueError:
                with pytest.raises(ValueError, match=f"{name}|NaN"):
                    draw(name, *given)
                with pytest.raises((ValueError, TypeError), match=name):
                    draw(name, *on_device).tolist()
                continue
            if np.unique(want).size == 1:
                for each in (given, on_device):
                    np.testing.assert_allclose(draw(name, *each, size=200).tolist(), want, 1e-15)
            else:
                assert vk.isfinite(draw(name, *given, size=200)).all()


@pytest.mark.parametrize(
    ("error", "name", "arguments"),
    [
        (ValueError, "poisson", ([1, 1e19],)),
        (ValueError, "poisson", (np.inf,)),
        (TypeError, "poisson", (np.array([1j]),)),
        (ValueError, "poisson", ([1, 2], 3)),
        (ValueError, "gamma", ([1, 2], [1, 2, 3])),
        (TypeError, "binomial", (np.array([2.0]), 0.5)),
        (OverflowError, "binomial", (2**63, 0.5)),
        (ValueError, "binomial", (5, [0.5, 1.5])),
        (ValueError, "negative_binomial", (2**62, 0.1)),
        (ValueError, "hypergeometric", (10**9, 1, 1)),
        (ValueError, "hypergeometric", (2, 3, [5, 6])),
        (ValueError, "triangular", (1, 1, 1)),
        (ValueError, "multivariate_normal", ([0, 0], [[1]])),
        (ValueError, "dirichlet", ([1, -1],)),
        (ValueError, "dirichlet", ([[1, 1]],)),
        (ValueError, "multinomial", (-1, [1])),
        (ValueError, "multinomial", (1, [])),
        (ValueError, "multinomial", (1, [0.8, 0.8, 0])),
        (ValueError, "multinomial", (1, [0.5, np.nan])),
        (ValueError, "multivariate_hypergeometric", ([1, 2], 4)),
        (ValueError, "multivariate_hypergeometric", ([3, -1], 1)),
        (ValueError, "multivariate_hypergeometric", ([1, 2], 1, None, "other")),
    ],
    ids=str,
)
def test_bad_host_parameters_are_refused_before_anything_is_drawn(error, name, arguments):
    ours = vk.random.default_rng(0)
    for rng in (np.random.default_rng(0), ours):
        with pytest.raises(error):
            getattr(rng, name)(*arguments)
    assert_same(ours._state, vk.random.default_rng(0)._state)


@pytest.mark.parametrize("name", [*FAMILIES, "dirichlet", "multinomial"])
def test_the_module_has_each_with_numpys_parameters(name):
    parameters = ORDINARY.get(name, (5, [0.5, 0.5])[name == "dirichlet" :])
    names = [*inspect.signature(getattr(vk.random, name)).parameters]
    keywords = dict(zip(names, [*parameters, 3], strict=False))
    vk.random.seed(0)
    got, want = getattr(vk.random, name)(**keywords), getattr(np.random, name)(**keywords)
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    assert_same(got, getattr(vk.random.RandomState(0), name)(*parameters, 3))


@pytest.mark.parametrize("name", ["gamma", "poisson", "binomial"])
def test_calls_continue_the_stream(name):
    rng = vk.random.default_rng(0)
    parts = [getattr(rng, name)(*ORDINARY[name], size) for size in (300, 1, 699)]
    assert_same(vk.concat(parts), draw(name, *ORDINARY[name], size=1000))


def test_jit_draws_what_eager_calls_would_and_checks_each_replay():
    def step(rng, x, p):
        counts = rng.poisson(x, 2) + rng.binomial(9, p) + rng.multinomial(9, [x / 9, 0])
        return counts, rng.gamma(x, p), rng.triangular(0, p, x)

    eager, traced, jitted = vk.random.default_rng(1), vk.random.default_rng(1), vk.jit(step)
    p = vk.asarray([0.25, 0.5])
    for x in (1.0, 2.5, 2.5):
        for got, want in zip(jitted(traced, x, p), step(eager, x, p), strict=True):
            np.testing.assert_allclose(np.asarray(got), np.asarray(want), rtol=1e-14)
    assert jitted.cache_info() == (1, 3, 0)
    with pytest.raises(ValueError, match="poisson: lam must be in"):
        jitted(traced, -1.0, p)
    with pytest.raises(ValueError, match="triangular: left <= mode"):
        jitted(traced, 0.3, p)[2].tolist()


def test_gradients_reach_a_scale_but_not_a_gammas_shape():
    for name, fixed in (("exponential", ()), ("gamma", (2,)), ("laplace", (0,))):
        scale = vk.asarray([2.0, 4.0], requires_grad=True)
        values = draw(name, *fixed, scale)
        values.sum().backward()
        assert_same(scale.grad, (values / scale).detach())
    with pytest.raises(RuntimeError, match="rejection sampling is not differentiable"):
        draw("gamma", scale).sum().backward()


@pytest.mark.parametrize(
    ("name", "place"), [("wald", 0), ("wald", 1), ("noncentral_chisquare", 1), ("noncentral_f", 2)]
)
def test_a_gradient_that_would_miss_a_branch_is_refused(name, place):
    given = [*ORDINARY[name]]
    given[place] = vk.asarray(float(given[place]), requires_grad=True)
    values = draw(name, *given, size=3)
    assert_same(values.detach(), draw(name, *ORDINARY[name], size=3))
    with pytest.raises(RuntimeError, match="a draw that branches is not differentiable"):
        values.sum().backward()


def test_an_infinite_shape_leaves_the_others_no_share():
    assert draw("beta", [2, 1e-3], np.inf).tolist() == [0, 0]
    assert draw("dirichlet", [np.inf, 1])[1] == 0


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_narrow_floats_are_rounded_once(dtype):
    want = draw("gamma", 0.1, 3.3, 99, dtype="float32").astype(dtype)
    assert_same(draw("gamma", 0.1, 3.3, 99, dtype=dtype), want)
    out = vk.empty(99, dtype)
    assert draw("standard_gamma", 0.1, out=out) is out
    assert_same(out, draw("standard_gamma", 0.1, 99, dtype="float32").astype(dtype))


def test_the_float32_rule_narrows_floats_and_leaves_counts_alone():
    want = draw("poisson", [1e15 + 1e6], size=9)
    with vk.set_default_dtype("float32"):
        assert draw("beta", 1, [2, 3]).dtype == vk.float32
        assert_same(draw("poisson", [1e15 + 1e6], size=9), want)


def test_counts_need_no_optional_feature():
    code = """
        rng = vk.random.default_rng(0)
        size = 2, 9999
        for x in rng.poisson([[3], [2e9]], size), rng.binomial([[9], [2**31 - 1]], 0.75, size):
            x = np.asarray(x)
            print(x.itemsize, *x.mean(1), *x.var(1), (x[1] % 2).mean())
        """
    got = np.loadtxt(run_python(code, VKOPS_DISABLE="int64,float64").splitlines())
    means = np.array([[3, 2e9], [6.75, 0.75 * 2**31]])
    variances = means * [[1], [0.25]]
    assert (got[:, 0] == 4).all()
    assert (abs(got[:, 1:3] - means) < 0.04 * variances**0.5).all()
    np.testing.assert_allclose(got[:, 3:5], variances, rtol=0.06)
    np.testing.assert_allclose(got[:, 5], 0.5, atol=0.02)
