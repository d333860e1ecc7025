#version 460
// Undoes balancing on eigenvectors, and normalizes them as LAPACK's geev does: each has a 2-norm of 1, and its
// largest element is real. An invocation takes one column.
// variants: c64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "lib/workgroup.glsl"
#include "linalg/householder.glsl"

layout(push_constant) uniform Push {
  // [batch, n, n], and then [batch, n].
  Source x, values, origins, exponents;
  Target vectors;
  // A real matrix keeps its vectors' signs, and its pairs get exact conjugates.
  uint n, is_real, count;
} p;

uint first_row, column;

Number x_at(const uint i) { return load_number(p.x, (first_row + min(i, p.n - 1)) * p.n + column); }

int exponent_at(const uint i, const Number z) {
  return size_exponent(z) + int(p.exponents.words[first_row + min(i, p.n - 1)]);
}

// Row i before balancing, over 2^greatest.
Number unbalanced(const uint i, const int greatest) {
  const Number z = x_at(i);
  return times_two_to(times_two_to(z, -size_exponent(z)), min(exponent_at(i, z) - greatest, 0));
}

void main() {
  const uint n = p.n, line = min(INVOCATION_INDEX, p.count - 1), j = line % n;
  const Real imaginary = load_number(p.values, line).y;
  const bool mirrors = p.is_real != 0 && imaginary < 0 && j > 0, stays_real = p.is_real != 0 && imaginary == 0;
  first_row = line - j;
  column = j - uint(mirrors);

  int greatest = -(1 << 30);
  for (uint i = 0; i < n; i++) {
    const Number z = x_at(i);
    greatest = z == Number(0) ? greatest : max(greatest, exponent_at(i, z));
  }
  Real squares = 0, peak_square = 0;
  Number peak = Number(0);
  uint peak_row = 0;
  for (uint i = 0; i < n; i++) {
    const Number z = unbalanced(i, greatest);
    const Real square = squared_modulus(z);
    squares += square;
    if (square > peak_square) {
      peak_square = square;
      peak = z;
      peak_row = i;
    }
  }

  const Real side = p.is_real != 0 && peak.x < 0 ? -1 : 1, norm = op_sqrt(squares);
  const Number phase = side * (peak.y == 0 ? as_number(sign(peak.x)) : conjugate(peak) * op_rsqrt(peak_square));
  for (uint i = 0; i < (INVOCATION_INDEX < p.count ? n : 0); i++) {
    const Number z = times(unbalanced(i, greatest), phase);
    const Number element = Number(op_divide(z.x, norm), i == peak_row || stays_real ? 0 : op_divide(z.y, norm));
    const uint row = p.origins.words[first_row + min(i, n - 1)];
    store_number(p.vectors, (first_row + row) * n + j, mirrors ? conjugate(element) : element);
  }
}
