// Bisection on the bits of a positive number, which ends after a known count of steps with its last bit right.
// A team tries several values of the next bits at once (multisection). The kernel defines `reaches`.
#ifndef SVD_BISECTION_GLSL
#define SVD_BISECTION_GLSL

#include "linalg/numbers.glsl"
#include "reduce/teams.glsl"

// A launch finds the bits from `low` up to `high`, with `team` invocations for each number.
struct Search {
  uint team, low, high;
};

// Whether the number is at least x.
bool reaches(const Real x);

// No number that is sought is larger.
const Real SEARCH_LIMIT = 1e12;

shared uint votes[WORKGROUP];

float with_digit(const float x, const uint digit, const uint shift) {
  return uintBitsToFloat(floatBitsToUint(x) | digit << shift);
}
#ifdef FLOAT64
double with_digit(const double x, const uint digit, const uint shift) {
  const uvec2 words = shift < 32 ? uvec2(digit << shift, digit >> 1 >> 31 - shift) : uvec2(0, digit << shift - 32);
  return packDouble2x32(unpackDouble2x32(x) | words);
}
#endif

// The number down to this launch's last bit, given what earlier ones found. The whole workgroup calls it.
Real bisect(const Real earlier, const Search search, const uint member, const bool wanted) {
  Real known = search.high == 8 * REAL_SIZE - 1 ? Real(0) : abs(earlier);
  const uint step = max(1, findLSB(search.team));
  for (uint high = search.high; high > search.low;) {
    const uint bits = min(step, high - search.low);
    high -= bits;
    const Real x = with_digit(known, member + 1, high);
    uint digit = 0;
    if (wanted && member + 1 < 1u << bits && is_finite(x) && x < SEARCH_LIMIT)
      digit = uint(reaches(x));
    if (search.team > 1) {
      barrier();
      votes[gl_LocalInvocationID.x] = digit;
      barrier();
      digit = 0;
      for (uint other = 0; other < search.team; other++)
        digit += votes[gl_LocalInvocationID.x - member + other];
    }
    known = with_digit(known, digit, high);
  }
  return known;
}

#endif
