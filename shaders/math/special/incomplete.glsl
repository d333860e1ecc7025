// The regularized incomplete gamma and beta functions. Each gives (lower, upper): the tail on x's side
// of the mean is computed, and the other is its complement. Both tails of the gamma distribution are
// limits of the beta distribution's lower one, so they share its series and its continued fraction.
// The number of terms does not grow with the parameters.

// About twice the terms that the slowest case needs.
const int K(MAX_TERMS) = K(FRACTION_BITS) * K(FRACTION_BITS) / 8 + 32;

// x^a exp(-x) / gamma(a) = factor exp(result), where `gap` is x - a.
Pair log_gamma_kernel(const Pair a, const Pair x, const Pair gap, out Real factor) {
  const bool small = a.x < 1;
  const Pair logarithm = log_ratio(x, small ? Pair(1, 0) : a, small ? pair_sum(x, Real(-1)) : gap);
  factor = small ? a.x : op_sqrt(a.x) * K(NORMAL_PEAK);
  const Real rest = small ? log_factorial(a.x) : stirling_error(a.x);
  Pair sum = pair_sum(pair_product(a, logarithm), -pair_sum(small ? x : gap, rest));
  // So slight a logarithm may have lost its tail to underflow. Its series needs one term.
  [[dont_flatten]] if (!small && abs(gap.x) < a.x / K(HUGE) / K(HUGE))
    sum = whole_sum(-op_divide(gap.x, a.x) * gap.x / 2, -rest);
  return is_below(sum.x, K(HUGE)) ? sum : pair(-K(HUGE));
}

// x^a y^b / beta(a, b) = factor exp(result), as three of those. y is 1 - x, and `lambda` is a y - b x.
Pair log_beta_kernel(const Real a, const Real b, const Pair x, const Pair y, const Pair lambda, out Real factor) {
  const Pair total = whole_sum(a, b);
  Pair sum = Pair(0);
  [[dont_unroll]] for (int i = 0; i < 3; i++) {
    const Pair shape = i == 0 ? total : pair(i == 1 ? a : b), share = i == 0 ? Pair(1, 0) : i == 1 ? x : y;
    Real own;
    const Pair term = log_gamma_kernel(shape, balanced_product(total, share), i == 0 ? Pair(0) : i == 1 ? -lambda : lambda, own);
    sum = pair_sum(sum, i == 0 ? -term : term);
    factor = i == 0 ? op_reciprocal(own) : op_multiply(factor, own);
  }
  return sum;
}

// The lower tail over the kernel, for an a of at least 1, where r is 1 / a. This is the even part of
// the usual continued fraction, in DiDonato and Morris's form, summed by Steed's method.
Real tail_fraction(const Real r, const Real x, const Real y, const Real bx, const Real lambda, const Real deviation) {
  const Real unit = shifted(Real(1), leveling_shift(max(deviation, lambda)));
  Real inverse = 0, carried = 1, down = rough_inverse(1 + r);
  Pair sum = pair((lambda + 1) * unit * down);
  [[dont_unroll]] for (int term = 1; term < K(MAX_TERMS); term++) {
    const Real m = Real(term), before = fma(m - 1, r, Real(1)), up = rough_inverse(fma(2 * m + 1, r, Real(1)));
    const Real left = op_multiply(fma(-m, x, bx), unit) * down * m;
    const Real top = op_multiply(before * down * fma(r, bx, before * x) * left, unit);
    const Real bottom = fma(r, left, op_multiply(fma(fma(m, r, Real(1)) * up, fma(m, 1 + y, lambda + 1), m), unit));
    inverse = rough_inverse(fma(top, inverse, bottom));
    const Real change = top * inverse * carried;
    accumulate(sum, change);
    if (abs(change) < K(EPSILON) / 16 * sum.x)
      break;
    carried = -inverse * change;
    down = up;
  }
  return op_divide(unit, sum.x + sum.y);
}

// The same anywhere. With n = a + b, `share` is b / n, `thinness` is 1 / n, and `variance` is n x y.
// Next to the mean of a narrow distribution the fraction is slow. So it is taken two deviations out,
// and carried back by the Taylor series of M's equation: variance M' + lambda M = 1.
Real tail_ratio(const Real r, Real x, Real y, const Real bx, Real lambda, Real variance, const Real share,
                const Real thinness) {
  const Real deviation = op_sqrt(max(variance, 1)), h = variance > 64 ? max(2 * deviation - lambda, 0) : 0;
  variance -= h * fma(h, thinness, y - x);
  x -= h * thinness;
  y += h * thinness;
  lambda += h;
  Real term = tail_fraction(r, x, y, fma(-h, share, bx), lambda, deviation), previous = 0;
  Pair sum = pair(term);
  const Real stride = op_divide(h, variance);
  [[dont_unroll]] for (int i = 0; h > 0 && i < K(MAX_TERMS); i++) {
    const Real k = Real(i), source = i == 0 ? Real(1) : h * previous * fma(k - 1, thinness, Real(1));
    previous = term;
    term = stride * fma(-fma(k, y - x, lambda), term, source) * rough_inverse(k + 1);
    accumulate(sum, term);
    if (abs(term) + abs(previous) < K(EPSILON) / 4 * sum.x)
      break;
  }
  return sum.x + sum.y;
}

// Both tails by the power series, for an a below 1, where even the far tail may be the small one.
// `leading` is the logarithm of its first term, times gamma(1 + a).
Pair tails_by_series(const Real a, const Real x, const Real bx, const Pair leading) {
  Real term = 1;
  Pair sum = Pair(0);
  [[dont_unroll]] for (int i = 1; i < K(MAX_TERMS); i++) {
    const Real n = Real(i);
    const Real part = term * fma(n, x, -bx) * rough_inverse(n * (a + n));
    accumulate(sum, part);
    term = part * (a + n);
    if (abs(term) < K(EPSILON) / 8)
      break;
  }
  const Pair logarithm = pair_sum(leading, -log_factorial(a));
  const Real first = pair_exp(logarithm, 0), rest = first * op_multiply(a, sum.x + sum.y);
  return clamp(Pair(op_add(first, rest), op_subtract(-op_expm1(logarithm.x), rest)), 0, 1);
}

Pair with_complement(const Real tail) { return Pair(tail, 1 - tail); }

// To a Real, a distribution with a parameter past this is a step at its mean.
const Real K(SHARP) = K(HUGE) * K(HUGE);
Pair step_tails(const Real lambda) { return with_complement(lambda > 0 ? 0 : lambda < 0 ? 1 : 0.5); }

Pair gamma_tails(const Real a, const Real x) {
  if (is_nan(a) || is_nan(x) || is_negative(a) || is_negative(x) || (is_zero(a) && is_zero(x)) || (is_inf(a) && is_inf(x)))
    return Pair(NAN);
  if (is_zero(a) || is_zero(x) || a > K(SHARP) || is_inf(x))
    return step_tails(is_zero(a) ? Real(-1) : is_zero(x) ? Real(1) : a - x);
  const Pair gap = whole_sum(x, -a);
  // The series reaches a little past the mean, where the fraction would be slow.
  const bool lower = gap.x < (a < 1 ? 0.5 : 0);
  [[dont_flatten]] if (lower && a < 1)
    return tails_by_series(a, Real(0), x, balanced_product(pair(a), fine_log(x)));
  Real factor;
  const Pair logarithm = log_gamma_kernel(pair(a), pair(x), gap, factor);
  const Real side = Real(lower), r = lower ? op_reciprocal(a) : 0;
  const Real ratio = tail_ratio(r, 1 - side, side, lower ? x : a, lower ? -gap.x : gap.x, x, side, Real(0));
  const Pair tails = with_complement(times_exp(op_multiply(factor, ratio), logarithm));
  return lower ? tails : tails.yx;
}

// a y - b x, which is a + b times the distance from x up to the mean.
Pair below_mean(const Real a, const Real b, const Real x, const Pair y) {
  return pair_sum(pair_product(pair(a), y), -balanced_product(pair(b), pair(x)));
}

Pair beta_tails(const Real first, const Real second, const Real at) {
  const bool all_left = is_zero(first) || is_inf(second), all_right = is_zero(second) || is_inf(first);
  if (is_nan(first) || is_nan(second) || is_nan(at) || is_negative(first) || is_negative(second) || is_negative(at) ||
      at > 1 || (all_left && all_right))
    return Pair(NAN);
  if (is_zero(at) || at == 1 || all_left || all_right)
    return with_complement(Real(at == 1 || (all_left && !is_zero(at))));
  const Pair rest = ordered_sum(Real(1), -at), distance = below_mean(first, second, at, rest);
  if (first == 1 && second == 1)
    return Pair(at, rest.x);
  if (min(first, second) > K(SHARP))
    return step_tails(distance.x);
  const bool lower = 2 * distance.x > (second < 1 ? at : 0) - (first < 1 ? rest.x : 0);
  const Real a = lower ? first : second, b = lower ? second : first;
  const Pair x = lower ? pair(at) : rest, y = lower ? rest : pair(at), lambda = lower ? distance : -distance;
  Pair tails;
  [[dont_flatten]] if (a < 1) {
    tails = tails_by_series(a, x.x, b * x.x, log_rising(pair(b), a, x));
  } else {
    Real factor;
    const Pair logarithm = log_beta_kernel(a, b, x, y, lambda, factor);
    const Real n = a + b, thinness = op_reciprocal(n), variance = op_multiply(n * x.x, y.x);
    const Real ratio = tail_ratio(op_reciprocal(a), x.x, y.x, b * x.x, lambda.x, variance, op_divide(b, n), thinness);
    tails = with_complement(times_exp(op_multiply(factor, ratio), logarithm));
  }
  return lower ? tails : tails.yx;
}

Real op_special_gammainc(const Real a, const Real x) { return gamma_tails(a, x).x; }
Real op_special_gammaincc(const Real a, const Real x) { return gamma_tails(a, x).y; }
Real op_special_betainc(const Real a, const Real b, const Real x) { return beta_tails(a, b, x).x; }
Real op_special_betaincc(const Real a, const Real b, const Real x) { return beta_tails(a, b, x).y; }

// Of a density that starts as `level` x^(a - 1).
Real density_at_edge(const Real a, const Real level) { return a < 1 ? Real(INFINITY) : a == 1 ? level : Real(0); }

// factor exp(logarithm) / x, for an x that may be tiny.
Real over_small(const Real factor, const Pair logarithm, const Real x) {
  int exponent;
  const Real significand = significand_of(x, exponent);
  return times_exp(op_divide(factor, significand), pair_sum(logarithm, Real(-exponent) * K(LN2_PARTS)));
}

// The slopes of gammainc and betainc.
Real op_special_gamma_density(const Real a, const Real x) {
  if (is_nan(a) || is_nan(x) || is_negative(a) || is_negative(x))
    return Real(NAN);
  if (is_zero(a) || is_inf(a) || is_zero(x) || is_inf(x))
    return is_zero(x) ? density_at_edge(a, Real(1)) : Real(0);
  Real factor;
  const Pair logarithm = log_gamma_kernel(pair(a), pair(x), whole_sum(x, -a), factor);
  return over_small(factor, logarithm, x);
}

Real op_special_beta_density(const Real a, const Real b, const Real x) {
  if (is_nan(a) || is_nan(b) || is_nan(x) || is_negative(a) || is_negative(b) || is_negative(x) || x > 1)
    return Real(NAN);
  if (is_zero(a) || is_zero(b) || is_inf(a + b) || is_zero(x) || x == 1)
    return is_zero(x) ? density_at_edge(a, b) : x == 1 ? density_at_edge(b, a) : Real(0);
  const Pair y = ordered_sum(Real(1), -x);
  Real factor;
  const Pair logarithm = log_beta_kernel(a, b, pair(x), y, below_mean(a, b, x, y), factor);
  return over_small(factor, logarithm, x * y.x);
}
