// Circular functions and their inverses. An angle is reduced to |x| = q pi/2 + r, with |r| <= pi/4.

// Payne and Hanek's reduction: multiplies the significand, as an integer, by those bits of 1 / (2 pi)
// that decide the fraction of a turn. They are enough for the number nearest to a multiple of pi/2.
Pair reduce_far_angle(const Real a, out int quadrant) {
  const int first_bit = exponent_of(a) - K(FRACTION_BITS) + 32, first = min(first_bit >> 5, K(TURNS_PER_RADIAN).length() - K(TURN_WORDS) - 1);
  const uvec2 significand = integer_significand(a);
  // The fraction's words come last first. `carried` is what the products so far add to the next two.
  uint turn[K(TURN_WORDS)], next = K(TURNS_PER_RADIAN)[first + K(TURN_WORDS)];
  uvec2 carried = uvec2(0);
  [[unroll]] for (int i = K(TURN_WORDS) - 1; i >= 0; i--) {
    const uint word = K(TURNS_PER_RADIAN)[first + i];
    const uint window = word << (first_bit & 31) | next >> 1 >> (~first_bit & 31);
    uvec2 high, low, carry;
    umulExtended(uvec2(window), significand, high, low);
    low = uaddCarry(low, carried, carry);
    high += carry;
    turn[i] = low.x;
    carried.x = uaddCarry(high.x, low.y, carry.x);
    carried.y = high.y + carry.x;
    next = word;
  }
  quadrant = int((turn[0] + 0x20000000u) >> 30);
  // Pieces of 16 bits convert exactly, so leading ones of a small negative fraction cancel exactly.
  Pair fraction = Pair(Real(int(turn[0] << 2) >> 18) / 65536, 0);
  [[unroll]] for (int i = 1; i < 2 * K(TURN_WORDS); i++) {
    const Real piece = Real(i % 2 == 0 ? turn[i / 2] >> 16 : turn[i / 2] & 0xffffu);
    const Pair sum = ordered_sum(fraction.x, shifted(piece, -16 * (i + 1)));
    fraction = Pair(sum.x, fraction.y + sum.y);
  }
  return is_finite(a) ? pair_product(fraction, 2 * K(PI)) : Pair(NAN);
}

// r. The first three products are exact, and so are the first two differences.
Pair reduce_angle(const Real x, out int quadrant) {
  const Real a = abs(x);
  [[dont_flatten]] if ((top_word(x) & ~SIGN_BIT) >= top_word(K(NEAR_TURNS)))
    return reduce_far_angle(a, quadrant);
  precise Real rounded = a * (2 / K(PI).x) + K(ROUNDER), count = rounded - K(ROUNDER);
  precise Real rest = (a - count * K(HALF_PI_PARTS).x) - count * K(HALF_PI_PARTS).y;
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

Real op_atan2(const Real y, const Real x) {
  const Real a = abs(x), b = abs(y), ratio = op_divide(min(a, b), max(a, b)), square = ratio * ratio;
  const Real octant = b == 0 ? Real(0) : a == b ? K(PI).x / 4 : fma(ratio * square, atan_series(square), ratio);
  const bool steep = b > a, behind = sign_bit(x);
  const Real angle = rounded_sum(K(PI) * (steep ? 0.5 : behind ? 1 : 0), negated_if(octant, steep != behind));
  return is_nan(x) || is_nan(y) ? Real(NAN) : times_sign(angle, y);
}

Real op_atan(const Real x) { return op_atan2(x, Real(1)); }
Real op_angle(const Real x) { return is_nan(x) ? x : sign_bit(x) ? K(PI).x : Real(0); }
