// The Householder reflector of a vector, with the conventions of LAPACK's larfg. For a head `alpha` and a
// tail x, H = I - tau v v^H has H^H (alpha, x) = (beta, 0). v's head is 1, and beta is real.
#ifndef LINALG_HOUSEHOLDER_GLSL
#define LINALG_HOUSEHOLDER_GLSL

#include "linalg/numbers.glsl"

// v's tail is x * unit * scale. The power of two comes first, since the product of the two may overflow.
struct Reflector {
  Number tau, scale;
  Real beta, unit;
};

const int LEAST_EXPONENT = REAL_SIZE == 4 ? -126 : -1022;

// The e for which z / 2^e is near 1, within the range in which 2^e and 2^-e are normal.
int size_exponent(const Number z) {
  const int field = max(exponent_field(real_part(z)), exponent_field(imaginary_part(z)));
  return clamp(field, 1, 1 - 2 * LEAST_EXPONENT) + LEAST_EXPONENT - 1;
}

// 2^n, or 0 if that is below the normal numbers.
Real two_to(const int n) { return with_exponent_field(Real(1), max(n + 1 - LEAST_EXPONENT, 0)); }

// z 2^n. Without `precise`, a driver may move the power of two out of a later product, which then underflows.
Number times_two_to(const Number z, const int n) {
  precise Number product = z * two_to(n);
  return product;
}

// `squares` is the sum of |x / 2^exponent|^2. With the greatest `size_exponent` in x, any vector is right.
// With 0, a tail whose squares lose digits to underflow counts as zero, which suits a matrix scaled near 1.
Reflector reflector_of(const Number alpha, const Real squares, const int exponent) {
  const bool no_tail = squares < SAFE_MINIMUM / EPSILON;
  if (no_tail && imaginary_part(alpha) == 0)
    return Reflector(Number(0), Number(0), real_part(alpha), Real(1));
  const int tail_exponent = no_tail ? LEAST_EXPONENT : exponent + size_exponent(as_number(squares)) / 2;
  const int level = min(max(size_exponent(alpha), tail_exponent), -LEAST_EXPONENT);
  const Real unit = two_to(-level), ratio = no_tail ? Real(0) : two_to(exponent - level);
  precise Number head = alpha * unit;
  precise Real tail = squares * ratio * ratio;
  const Real beta = with_sign_bit(op_sqrt(squared_modulus(head) + tail), !sign_bit(real_part(alpha)));
  const Number gap = head - as_number(beta);
#ifdef COMPLEX
  const Number tau = gap * op_reciprocal(-beta), scale = conjugate(gap) * op_reciprocal(squared_modulus(gap));
#else
  const Number tau = op_divide(gap, -beta), scale = op_reciprocal(gap);
#endif
  return Reflector(tau, no_tail ? Number(0) : scale, beta * two_to(level), unit);
}

// An element of v from that of x.
Number reflector_element(const Reflector h, const Number x) {
  precise Number leveled = x * h.unit;
  return times(leveled, h.scale);
}

#endif
