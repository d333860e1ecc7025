// Uniform, normal and exponential variates from random words: a word for a float, two for a double.
#ifndef RANDOM_VARIATES_GLSL
#define RANDOM_VARIATES_GLSL

#include "math/inexact.glsl"

// A multiple of the last place of 1/2, in [0, 1).
float fraction(const uint bits) { return float(bits >> 8) * (1.0 / 16777216.0); }
// In (0, 1]. Small values keep all their bits, which make a normal's tails.
float positive_fraction(const uint bits) { return (float(bits) + 0.5) * (1.0 / 4294967296.0); }

#ifdef FLOAT64
double fraction(const uvec2 bits) { return (double(bits.y) * 2097152.0lf + double(bits.x >> 11)) * (1.0lf / 9007199254740992.0lf); }
double positive_fraction(const uvec2 bits) {
  return (double(bits.y) * 4294967296.0lf + (double(bits.x) + 0.5lf)) * (1.0lf / 18446744073709551616.0lf);
}
#endif

// Below every squared radius but 0, which has no reciprocal root.
const float LEAST_SQUARE = 1e-20;

// The Box-Muller transform (1958). No argument is special, so the logarithm and the root need none
// of their guards. The angle is drawn as a quadrant, from bits that `fraction` leaves, and the rest.
#define NORMAL_PAIR(Real, Pair, Word, quarter_turn) \
  Pair normal_pair(const Word radial, const Word angular) { \
    int octaves; \
    const Real rest = reduce_by_two(positive_fraction(radial), octaves), square = -2 * assemble_log(rest, octaves); \
    const Real radius = square * rough_rsqrt(max(square, Real(LEAST_SQUARE))); \
    const Real angle = (fraction(angular) - 0.5) * quarter_turn; \
    const int quadrant = int(uvec2(angular).x); \
    return radius * Pair(quadrant_sine(angle, quadrant + 1), quadrant_sine(angle, quadrant)); \
  }
NORMAL_PAIR(float, vec2, uint, (PI_32.x / 2))
WITH_FLOAT64(NORMAL_PAIR(double, dvec2, uvec2, (PI_64.x / 2)))

// -log(u), which is never 0. For a u near 1, the complement of its bits gives 1 - u in full.
#define EXPONENTIAL(Real, Word) \
  Real exponential(const Word bits) { \
    int octaves; \
    const Real rest = reduce_by_two(positive_fraction(bits), octaves); \
    return -assemble_log(octaves == 0 ? -positive_fraction(~bits) : rest, octaves); \
  }
EXPONENTIAL(float, uint)
WITH_FLOAT64(EXPONENTIAL(double, uvec2))

#endif
