// Exponents and signs by their bits, and arithmetic in twice the precision, on a Pair that stands for
// the sum of a head and a much smaller tail.

// Where the exponent starts in the top word.
const int K(EXPONENT_SHIFT) = K(FRACTION_BITS) % 32;

int exponent_of(const Real x) { return exponent_field(x) - K(BIAS); }

// x 2^n, for a 2^n that is a normal number.
Real shifted(const Real x, const int n) {
  precise Real product = x * with_top_word(Real(0), uint(n + K(BIAS)) << K(EXPONENT_SHIFT));
  return product;
}

// x 2^n, for an x and a result that are normal. `rounded` is n + ROUNDER, whose other bits shift out.
Real shifted_normal(const Real x, const Real rounded) {
  return with_top_word(x, top_word(x) + (low_word(rounded) << K(EXPONENT_SHIFT)));
}

// x 2^n, for an n of up to twice that range.
Real shifted_far(const Real x, const int n) { return shifted(shifted(x, n >> 1), n - (n >> 1)); }

// A shift that brings x near 1, and whose inverse is a valid shift too.
int leveling_shift(const Real x) { return clamp(-exponent_of(x), 1 - K(BIAS), K(BIAS) - 1); }

// Whether x is normal, finite and above zero, in one comparison.
bool is_ordinary(const Real x) { return top_word(x) - (1u << K(EXPONENT_SHIFT)) < 2u * K(BIAS) << K(EXPONENT_SHIFT); }

// Whether low <= x < high, in one comparison, for bounds that are not negative and have short fractions.
bool is_within(const Real x, const Real low, const Real high) {
  return top_word(x) - top_word(low) < top_word(high) - top_word(low);
}

// Whether |x| < bound, which is false for NaN on any driver.
bool is_below(const Real x, const Real bound) { return top_word(x) << 1 < top_word(bound) << 1; }

Real negated_if(const Real x, const bool condition) { return with_top_word(x, top_word(x) ^ (condition ? SIGN_BIT : 0u)); }
Real times_sign(const Real x, const Real of) { return with_top_word(x, top_word(x) ^ (top_word(of) & SIGN_BIT)); }

// x 2^-n, with an even n that makes a subnormal normal, even on a driver that would flush it.
Real normalized(const Real x, out int n) {
  const bool subnormal = exponent_field(x) == 0;
  n = subnormal ? 1 - K(BIAS) : 0;
  precise Real raised = with_exponent_field(x, K(BIAS)) - 1;
  return subnormal ? times_sign(raised, x) : x;
}

// a + b exactly, if |a| >= |b| or a is zero.
Pair ordered_sum(const Real a, const Real b) {
  precise Real head = a + b, tail = b - (head - a);
  return Pair(head, tail);
}

// a + b exactly.
Pair whole_sum(const Real a, const Real b) {
  precise Real head = a + b, taken = head - a, tail = (a - (head - taken)) + (b - taken);
  return Pair(head, tail);
}

// a b exactly, by Dekker's splitting.
Pair whole_product(const Real a, const Real b) {
  precise Real a1 = leading_half(a), a2 = a - a1, b1 = leading_half(b), b2 = b - b1;
  precise Real head = a * b, tail = (((a1 * b1 - head) + a1 * b2) + a2 * b1) + a2 * b2;
  return Pair(head, tail);
}

Pair pair_sum(const Pair a, const Pair b) {
  const Pair sum = whole_sum(a.x, b.x);
  return ordered_sum(sum.x, sum.y + (a.y + b.y));
}

Pair pair_product(const Pair a, const Pair b) {
  const Pair product = whole_product(a.x, b.x);
  return ordered_sum(product.x, fma(a.x, b.y, fma(a.y, b.x, product.y)));
}

// For operands and a result that are far from overflow and underflow.
Pair pair_quotient(const Pair a, const Pair b) {
  precise Real inverse = rough_inverse(b.x), head = a.x * inverse;
  const Pair product = whole_product(head, b.x);
  precise Real rest = (((a.x - product.x) - product.y) + a.y) - head * b.y;
  return ordered_sum(head, rest * inverse);
}

// a + b, to about half an ULP.
Real rounded_sum(const Pair a, const Real b) {
  precise Real sum = a.x + (b + a.y);
  return sum;
}
