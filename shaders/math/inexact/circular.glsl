// Circular functions and their inverses. An angle is reduced to |x| = q pi/2 + r, with |r| <= pi/4.

// Payne and Hanek's reduction: multiplies the significand, as an integer, by those bits of 1 / (2 pi)
// that decide the fraction of a turn. They are enough for the number nearest to a multiple of pi/2.
Pair reduce_far_angle(const Real a, out int quadrant) {
  const int first_bit = exponent_of(a) - K(FRACTION_BITS) + 32, shift = first_bit & 31;
  // The table slides into place by powers of two. A variable index makes some drivers build it in
  // memory, and take seconds to compile that.
  const int size = K(TURNS_PER_RADIAN).length();
  uint table[size] = K(TURNS_PER_RADIAN);
  [[unroll]] for (int step = size < 16 ? 4 : 16; step > 0; step >>= 1)
    [[unroll]] for (int i = 0; i < size - step; i++)
      table[i] = (first_bit & 32 * step) != 0 ? table[i + step] : table[i];
  Words window, raised;
  EACH_WORD(i) {
    window[i] = table[K(WORDS) - 1 - i] << shift | table[K(WORDS) - i] >> 1 >> 31 - shift;
    raised[i] = i == 0 ? 0 : window[max(i - 1, 0)];
  }
  const uvec2 significand = integer_significand(a);
  Words turn = multiple(window, significand.x);
  add_multiple(turn, raised, significand.y);
  quadrant = int((turn[K(WORDS) - 1] + 0x20000000u) >> 30);
  turn[K(WORDS) - 1] -= uint(quadrant) << 30;
  return is_finite(a) ? pair_product(signed_value(turn), 2 * K(PI)) : Pair(NAN);
}

// r. The first three products are exact, and so are the first two differences.
Pair reduce_angle(const Real x, out int quadrant) {
  const Real a = abs(x);
  [[dont_flatten]] if (!is_below(x, K(NEAR_TURNS)))
    return reduce_far_angle(a, quadrant);
  precise Real rounded = fma(a, 2 / K(PI).x, K(ROUNDER)), count = rounded - K(ROUNDER);
  precise Real rest = fma(count, -K(HALF_PI_PARTS).y, fma(count, -K(HALF_PI_PARTS).x, a));
  quadrant = rounded_integer(rounded);
  const Pair third = ordered_sum(rest, count * -K(HALF_PI_PARTS).z);
  const Pair fourth = ordered_sum(third.x, count * -K(HALF_PI_PARTS).w);
  return Pair(fourth.x, third.y + fourth.y);
}

// sin(q pi/2 + r).
Real quadrant_sine(const Real r, const int quadrant) {
  const Real square = r * r;
  const Real sine = fma(r * square, sin_series(square), r), cosine = fma(square, cos_series(square), Real(1));
  return negated_if((quadrant & 1) == 0 ? sine : cosine, (quadrant & 2) != 0);
}

// (cos x, sin x).
Pair cis(const Real x) {
  int quadrant;
  const Real r = reduce_angle(x, quadrant).x;
  return Pair(quadrant_sine(r, quadrant + 1), times_sign(quadrant_sine(r, quadrant), x));
}

Real op_cos(const Real x) { return cis(x).x; }
Real op_sin(const Real x) { return cis(x).y; }

Real op_tan(const Real x) {
  int quadrant;
  const Pair r = reduce_angle(x, quadrant);
  const Real square = r.x * r.x;
  const Pair cosine = ordered_sum(Real(1), fma(square, cos_series(square), -r.x * r.y));
  const Pair sine = ordered_sum(r.x, fma(r.x * square, sin_series(square), r.y * cosine.x));
  const bool odd = (quadrant & 1) != 0;
  const Real tangent = times_sign(pair_quotient(odd ? -cosine : sine, odd ? sine : cosine).x, x);
  return abs(x) < 1 / K(DOMINANT) ? x : tangent;
}

// asin(a) up to 1/2, and from there acos(a) / 2, which is asin(sqrt((1 - a) / 2)).
Real folded_asin(const Real a) {
  const Real square = a <= 0.5 ? a * a : 0.5 - 0.5 * a, root = a <= 0.5 ? a : op_sqrt(square);
  return fma(root * square, asin_series(square), root);
}

Real op_asin(const Real x) {
  const Real angle = folded_asin(abs(x));
  return times_sign(abs(x) <= 0.5 ? angle : rounded_sum(K(PI) / 2, -2 * angle), x);
}

Real op_acos(const Real x) {
  const Real angle = folded_asin(abs(x));
  if (abs(x) <= 0.5)
    return rounded_sum(K(PI) / 2, -times_sign(angle, x));
  return x < 0 ? rounded_sum(K(PI), -2 * angle) : 2 * angle;
}

// For an x from 0 to 1.
Real small_atan(const Real x) { return fma(x * (x * x), atan_series(x * x), x); }

Real op_atan2(const Real y, const Real x) {
  const Real a = abs(x), b = abs(y), ratio = op_divide(min(a, b), max(a, b));
  const Real octant = b == 0 ? Real(0) : a == b ? K(PI).x / 4 : small_atan(ratio);
  const bool steep = b > a, behind = sign_bit(x);
  const Real angle = rounded_sum(K(PI) * (steep ? 0.5 : behind ? 1 : 0), negated_if(octant, steep != behind));
  return is_nan(x) || is_nan(y) ? Real(NAN) : times_sign(angle, y);
}

Real op_atan(const Real x) {
  const Real a = abs(x), octant = small_atan(a > 1 ? rough_inverse(min(a, K(HUGE))) : a);
  return is_nan(x) ? x : times_sign(a > 1 ? rounded_sum(K(PI) / 2, -octant) : octant, x);
}
