// The inverse circular and hyperbolic functions of a complex number. On a branch cut, the sign of the
// zero picks the side.

// With asin(z) = u + i v: (cos u cosh v, |v|). The first is the other leg of the triangle in which u is
// opposite z.x. Kahan's form, from sqrt(1 - z) and sqrt(1 + z), has only positive terms.
Pair asin_legs(const Pair z) {
  const Pair a = abs(z);
  const bool large = larger_part(z) > K(DOMINANT);
  const Pair reduced = large ? a / 4 : a;
  const Pair below = op_sqrt(Pair(1 - reduced.x, reduced.y)), above = op_sqrt(Pair(1 + reduced.x, reduced.y));
  const Real height = op_asinh(dot(below, above.yx)) + (large ? 2 * K(LN2).x : 0);
  if (has_inf(z) || has_nan(z))
    return Pair(is_zero(z.x) ? 1 : a.y, has_inf(z) ? INFINITY : NAN);
  // Halves of the parts of a tiny z could be flushed.
  return larger_part(z) < 1 / K(DOMINANT) ? Pair(1, a.y) : Pair(large ? a.y : dot(below, above), height);
}

Pair op_asin(const Pair z) {
  const Pair legs = asin_legs(z);
  return Pair(op_atan2(z.x, legs.x), is_nan(z.x) && is_zero(z.y) ? z.x : times_sign(legs.y, z.y));
}

Pair op_acos(const Pair z) {
  const Pair legs = asin_legs(z);
  return Pair(op_atan2(legs.x, z.x), negated_if(legs.y, !sign_bit(z.y)));
}

Pair op_asinh(const Pair z) { return op_asin(z.yx).yx; }

Pair op_acosh(const Pair z) {
  const Pair legs = asin_legs(z);
  return Pair(legs.y, times_sign(op_atan2(legs.x, z.x), z.y));
}

// log1p(4 x / |1 - z|^2) / 4 + i atan2(2 y, 1 - |z|^2) / 2, and 1 / z + i pi/2 for a large z.
Pair op_atanh(const Pair z) {
  const Pair a = abs(z);
  if (has_inf(z) || has_nan(z)) {
    const Real real = has_inf(z) || is_zero(z.x) ? times_sign(Real(0), z.x) : Real(NAN);
    return Pair(real, has_inf(z) && !is_nan(z.y) ? times_sign(K(PI).x / 2, z.y) : Real(NAN));
  }
  const bool large = larger_part(z) > K(DOMINANT), at_pole = a.x == 1 && a.y < 1 / K(DOMINANT);
  const int shift = large ? leveling_shift(larger_part(z)) : 0;
  const Pair gap = shifted(Pair(1 - a.x, a.y), shift);
  const Real ratio = shifted(op_divide(shifted(a.x, shift), dot(gap, gap)), shift);
  const Real real = large || ratio < 1 / K(HUGE) ? ratio : at_pole ? 0.5 * (K(LN2).x - op_log(a.y)) : 0.25 * op_log1p(4 * ratio);
  const Real inside = pair_sum(Pair(1, 0), -squared_size(a)).x;
  const Real imaginary = large ? K(PI).x / 2 : 0.5 * op_atan2(2 * a.y, inside);
  return Pair(times_sign(real, z.x), times_sign(imaginary, z.y));
}

Pair op_atan(const Pair z) { return op_atanh(z.yx).yx; }
