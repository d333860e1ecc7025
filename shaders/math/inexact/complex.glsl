// Functions of a complex number, which is a Pair of its parts, with the special values of the Array
// API standard. Parts are scaled so that nothing overflows or underflows unless the result does.

Real op_abs(const Pair z) { return op_hypot(z.x, z.y); }
Real angle_of(const Pair z) { return op_atan2(z.y, z.x); }

Real larger_part(const Pair z) { return max(abs(z.x), abs(z.y)); }
bool has_inf(const Pair z) { return is_inf(z.x) || is_inf(z.y); }
Pair shifted(const Pair z, const int n) { return Pair(shifted(z.x, n), shifted(z.y, n)); }
// Each circular function is its hyperbolic one between these two.
Pair times_i(const Pair z) { return Pair(negated_if(z.y, true), z.x); }
Pair over_i(const Pair z) { return Pair(z.y, negated_if(z.x, true)); }

// z / |z|. An infinite z gives the axis that it lies on, as in NumPy.
Pair op_sign(const Pair z) {
  if (has_nan(z) || (is_inf(z.x) && is_inf(z.y)))
    return Pair(NAN);
  Pair level = shifted(z, leveling_shift(larger_part(z)));
  if (has_inf(z))
    level = Pair(is_inf(z.x) ? sign(z.x) : 0, is_inf(z.y) ? sign(z.y) : 0);
  const Real size = op_sqrt(fma(level.x, level.x, level.y * level.y));
  return size == 0 ? Pair(0) : Pair(op_divide(level.x, size), op_divide(level.y, size));
}

Pair op_sqrt(const Pair z) {
  const int half_shift = leveling_shift(larger_part(z)) / 2;
  const Pair level = shifted(z, 2 * half_shift);
  const Real size = op_sqrt(fma(level.x, level.x, level.y * level.y));
  const Real major = shifted(op_sqrt(0.5 * (size + abs(level.x))), -half_shift);
  if (is_inf(z.y))
    return Pair(INFINITY, z.y);
  Pair root = is_inf(z.x) ? Pair(INFINITY, is_nan(z.y) ? z.y : 0) : Pair(major, 0);
  if (is_finite(z.x) && !is_zero(major))
    root.y = op_divide(abs(z.y), 2 * major);
  root = is_nan(z.x) ? Pair(NAN) : z.x < 0 ? root.yx : root;
  return Pair(root.x, times_sign(root.y, z.y));
}

// exp(x) 2^shift times each factor, where a small factor can make up for an exp(x) that overflows.
Pair times_exp(const Pair factors, const Real x, const int shift) {
  const Real reach = (3 * K(BIAS) - 8) * K(LN2).x;
  int n;
  precise Real growth = 1 + reduced_expm1(clamp(x, -K(EXP_REACH), reach), n);
  const int first = clamp(n + shift, 2 - K(BIAS), K(BIAS) - 1);
  precise Pair partial = shifted(growth, first) * factors;
  return is_nan(x) ? Pair(x) : Pair(shifted_far(partial.x, n + shift - first), shifted_far(partial.y, n + shift - first));
}

// exp(z), given cis(z.y).
Pair exp_with_phase(const Pair z, const Pair phase) {
  if (is_inf(z.x) && !is_finite(z.y))
    return z.x < 0 ? Pair(0) : Pair(INFINITY, NAN);
  const Pair result = times_exp(phase, z.x, 0);
  return Pair(result.x, is_zero(z.y) ? z.y : result.y);
}

Pair op_exp(const Pair z) { return exp_with_phase(z, cis(z.y)); }

Pair op_exp2(const Pair z) {
  // A tiny angle is its own sine, and takes its factor last so that it is not flushed.
  const bool tiny = is_below(z.y, 1 / K(DOMINANT));
  const Pair phase = cis(tiny ? z.y : z.y * K(LN2).x);
  // The rounding error of x ln 2, which exp would magnify.
  const Pair x = pair_product(Pair(clamp(z.x, -K(HUGE), K(HUGE)), 0), K(LN2));
  const Real lost = abs(z.x) < 4 * K(BIAS) ? x.y : 0;
  return exp_with_phase(Pair(is_finite(z.x) ? x.x : z.x, z.y), phase * (1 + lost)) * Pair(1, tiny ? K(LN2).x : 1);
}

// Near zero the real part is expm1(x) cos y - (1 - cos y).
Pair op_expm1(const Pair z) {
  const Pair phase = cis(z.y), power = exp_with_phase(z, phase);
  const bool near = !has_nan(z) && abs(z.x) < 1 && phase.x > 0;
  const Real versine = op_divide(phase.y * phase.y, 1 + phase.x);
  precise Real real = near ? op_expm1(z.x) * phase.x - versine : power.x - 1;
  return Pair(is_zero(real) ? 0 : real, is_inf(z.x) && z.x < 0 && is_finite(z.y) ? times_sign(Real(0), z.y) : power.y);
}

// x^2 + y^2 in twice the precision.
Pair squared_size(const Pair z) { return pair_sum(whole_product(z.x, z.x), whole_product(z.y, z.y)); }

// log |z|, or log |1 + z| for a small z.
Real log_size(const Pair z, const bool plus_one) {
  const int shift = plus_one ? 0 : leveling_shift(larger_part(z));
  Pair square = squared_size(shifted(z, shift));
  if (plus_one)
    square = ordered_sum(Real(1), pair_sum(square, Pair(2 * z.x, 0)).x);
  const Real result = is_ordinary(square.x) ? 0.5 * log_of_pair(square, -2 * shift) : -Real(INFINITY);
  return has_inf(z) ? Real(INFINITY) : has_nan(z) ? Real(NAN) : result;
}

Pair op_log(const Pair z) { return Pair(log_size(z, false), angle_of(z)); }
Pair op_log2(const Pair z) { return op_log(z) * K(LOG2_E).x; }
Pair op_log10(const Pair z) { return op_log(z) * K(LOG10_E).x; }

Pair op_log1p(const Pair z) {
  const bool small = !has_nan(z) && larger_part(z) < 0.5;
  const Pair sum = Pair(1 + z.x, z.y);
  return Pair(log_size(small ? z : sum, small), angle_of(sum));
}

// Small whole exponents multiply, as in NumPy, which keeps powers of Gaussian integers exact.
Pair op_pow(const Pair z, const Pair w) {
  if (is_zero(w.x) && is_zero(w.y))
    return Pair(1, 0);
  if (is_zero(z.x) && is_zero(z.y))
    return !has_nan(w) && w.x > 0 ? Pair(0) : Pair(NAN);
  if (!is_zero(w.y) || is_nan(w.x) || abs(w.x) >= 100 || toward_zero(w.x) != w.x)
    return op_exp(op_multiply(w, op_log(z)));
  const int count = int(abs(w.x));
  Pair power = z;
  for (int bit = findMSB(count) - 1; bit >= 0; bit--) {
    power = op_multiply(power, power);
    power = (count >> bit & 1) != 0 ? op_multiply(power, z) : power;
  }
  return w.x < 0 ? op_divide(Pair(1, 0), power) : power;
}

// (cosh(x) factors.x, sinh(x) factors.y), in which zero times anything is zero.
Pair times_cosh_and_sinh(const Pair factors, const Real x) {
  const Pair far = times_exp(Pair(factors.x, times_sign(factors.y, x)), abs(x), -1);
  precise Pair product = abs(x) < K(SATURATED) ? cosh_and_sinh(x) * factors : far;
  if (is_zero(factors.x))
    product.x = factors.x;
  if (is_zero(factors.y) || (is_zero(x) && is_nan(factors.y)))
    product.y = is_nan(factors.y) ? x : times_sign(factors.y, x);
  return product;
}

Pair op_cosh(const Pair z) {
  return is_inf(z.x) && !is_finite(z.y) ? Pair(INFINITY, NAN) : times_cosh_and_sinh(cis(z.y), z.x);
}

Pair op_sinh(const Pair z) {
  return is_inf(z.x) && !is_finite(z.y) ? Pair(z.x, NAN) : times_cosh_and_sinh(cis(z.y).yx, z.x).yx;
}

// (sinh x cosh x + i sin y cos y) / (sinh^2 x + cos^2 y), in which nothing cancels.
Pair op_tanh(const Pair z) {
  if (is_inf(z.x))
    return Pair(sign(z.x), times_sign(Real(0), is_nan(z.y) ? 0 : z.y));
  const Pair phase = cis(z.y), hyperbolic = cosh_and_sinh(z.x);
  const Real below = fma(hyperbolic.y, hyperbolic.y, phase.x * phase.x);
  Pair result = Pair(op_divide(hyperbolic.x * hyperbolic.y, below), op_divide(phase.x * phase.y, below));
  if (abs(z.x) > K(SATURATED))
    result = Pair(sign(z.x), phase.x * phase.y * shifted_exp(-2 * abs(z.x), 2));
  result = is_nan(z.x) || !is_finite(z.y) ? Pair(NAN) : result;
  return Pair(is_zero(z.x) ? z.x : result.x, is_zero(z.y) ? z.y : result.y);
}

Pair op_cos(const Pair z) { return op_cosh(times_i(z)); }
Pair op_sin(const Pair z) { return over_i(op_sinh(times_i(z))); }
Pair op_tan(const Pair z) { return over_i(op_tanh(times_i(z))); }
