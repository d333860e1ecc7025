// The arithmetic of Gaussian elimination, and a workgroup's search for its pivot.
//
// No product is fused with its subtraction, and a multiplier of 1 is exact. So a row that repeats another
// becomes zero, as does the first row of [[1, 2], [3, 6]], and the matrix is seen to be singular.
#ifndef LINALG_ELIMINATION_GLSL
#define LINALG_ELIMINATION_GLSL

#include "lib/workgroup.glsl"
#include "linalg/numbers.glsl"

bool vanishes(const Number z) { return is_zero(real_part(z)) && is_zero(imaginary_part(z)); }

// x - l * u.
Number eliminated(const Number x, const Number l, const Number u) {
#ifdef COMPLEX
  precise Number rest = x - (l.x * u + l.y * Number(-u.y, u.x));
#else
  precise Number rest = x - l * u;
#endif
  return rest;
}

// Under a pivot of zero all is zero, and stays so.
Number multiplier_of(const Number x, const Number pivot) {
  const Number divisor = vanishes(pivot) ? as_number(1) : pivot;
#ifdef COMPLEX
  if (x == divisor && is_finite(x.x) && is_finite(x.y))
    return as_number(1);
#endif
  return op_divide(x, divisor);
}

// A row that could be the pivot. The size is the bits of `sum_of_parts`, which order as it does, with NaN last.
struct Candidate {
  uint high, low, row;
};
const Candidate NO_CANDIDATE = Candidate(0, 0, ~0u);

Candidate candidate_of(const Number z, const uint row) {
#ifdef COMPLEX
  const Bits bits = encode_real(sum_of_parts(z));
#else
  const Bits bits = encode_real(z);
#endif
  return REAL_SIZE == 8 ? Candidate(bits.y & ~SIGN_BIT, bits.x, row) : Candidate(bits.x & ~SIGN_BIT, 0, row);
}

// The larger, or of two of one size the first, as LAPACK chooses.
Candidate better_of(const Candidate a, const Candidate b) {
  const bool first = a.high != b.high ? a.high > b.high : a.low != b.low ? a.low > b.low : a.row < b.row;
  return Candidate(first ? a.high : b.high, first ? a.low : b.low, first ? a.row : b.row);
}

// The row of the best candidate in the workgroup. `best` is in shared memory, and holds NO_CANDIDATE since before a
// barrier. A macro, because atomics need the variable itself.
#define ELECT(best, mine, elected) \
  { \
    atomicMax(best.high, mine.high); \
    barrier(); \
    bool leads = mine.high == best.high; \
    if (REAL_SIZE == 8) { \
      if (leads) \
        atomicMax(best.low, mine.low); \
      barrier(); \
      leads = leads && mine.low == best.low; \
    } \
    if (leads) \
      atomicMin(best.row, mine.row); \
    barrier(); \
    elected = best.row; \
  }

#endif
