// The samplers of rejection.comp that give Reals. A NaN parameter gives NaN.

// Marsaglia and Tsang's method (2000): d (1 + t)^3, where t is a normal over 3 sqrt(d). A shape below 1
// is raised by 1, and the value is multiplied by u^(1 / shape).
SAMPLER(gamma) {
  const Real shape = real_parameter(0), scale = real_parameter(1);
  if ((shape < 0 && !is_nan(shape)) || (scale < 0 && !is_nan(scale)))
    return refused();
  if (!is_finite(shape) || shape == 0)
    return encode_real(shape * scale);
  const Real d = shape + (shape < 1 ? 1 - K(THIRD).x : -K(THIRD).x), spread = op_rsqrt(d) * K(THIRD).x;
  // Past this, every proposal is accepted.
  const float weight = 3 * float(min(d, Real(1e30)));
  Real t = 0;
  EACH_TRIAL {
    const uvec4 block = trial_block(trial);
    const Real proposal = spread * normal_pair(WORD(block), WORD(block.zzzz)).x;
    // The logarithm of its chance is 3 d times what log(1 + t) has beyond three terms of its series.
    const float s = float(proposal), ratio = float(1 + proposal);
    const float beyond = log_and_excess(s, ratio).y + s * s * (0.5 - s * THIRD_32.x);
    if (ratio > 0 && weight * beyond > -exponential(block.w)) {
      t = proposal;
      break;
    }
  }
  Real value = t > -0.25 ? fma(d * t, fma(t, t + 3, Real(3)), d) : d * (1 + t) * (1 + t) * (1 + t);
  [[dont_flatten]] if (shape < 1)
    value *= op_exp(-op_divide(exponential(WORD(trial_block(TRIALS))), shape));
  return encode_real(value * scale);
}

// The angle about a mode of 0, by Best and Fisher's method (1979). A proposal is wrapped Cauchy: the tangent of
// its half is a Cauchy variate times `narrowing`. In those terms nothing cancels, whatever kappa is.
SAMPLER(von_mises) {
  const Real kappa = real_parameter(0);
  if (is_nan(kappa) || kappa < 0)
    return encode_real(Real(NAN));
  const Real least = 0.5 + op_divide(Real(0.25), op_hypot(Real(0.5), kappa) + kappa);
  const Real narrowing = op_sqrt(op_divide(least, least + 2 * kappa));
  Real tangent = 0;
  EACH_TRIAL {
    const uvec4 block = trial_block(trial);
    const Real cauchy = op_tan((fraction(WORD(block)) - 0.5) * K(PI).x);
    const float wide = float(cauchy), narrow = float(narrowing * cauchy);
    const float c = float(least) * (1 + wide * wide) / (1 + narrow * narrow);
    if (log_and_excess(c - 1, c).y > -exponential(block.w)) {
      tangent = narrowing * cauchy;
      break;
    }
  }
  return encode_real(2 * op_atan(tangent));
}
