// What a reduction carries for some of a line's elements, and how two such states become one.
#ifndef STATES_GLSL
#define STATES_GLSL

#include "math/comparison.glsl"
#include "math/division.glsl"

struct State {
  Bits value;
  uint tag; // a position or a count, where the reduction needs one
};

// `in_order` promises that all of a's elements come before b's.
#define MERGE(name) State name(const State a, const State b, const bool in_order)

// Sums, products and extremes: the hook is a function of math/.
EXPORT(combine) { return a; }
MERGE(merge_values) { return State(combine(a.value, b.value, Bits(0)), 0); }

// The place of an extreme, which is the tag. The hook says whether one value beats another.
MERGE(merge_places) {
  const bool wins = combine(b.value, a.value, Bits(0)).x != 0, loses = combine(a.value, b.value, Bits(0)).x != 0;
  const bool earlier = b.tag < a.tag;
  const bool chosen = wins || (!in_order && !loses && earlier);
  return State(mix(a.value, b.value, bvec4(chosen)), chosen ? b.tag : a.tag);
}
EXPORT(take_tag) { return c; }

// NaN beats every number, both ways.
#define RIVALS(T) \
  bool op_above(const T a, const T b) { const bool open = !op_less_equal(a, b), nan = is_nan(b); return open && !nan; } \
  bool op_below(const T a, const T b) { const bool open = !op_less_equal(b, a), nan = is_nan(b); return open && !nan; }
EACH_FLOAT_TYPE(RIVALS)
// Complex numbers order lexicographically, and one with a NaN in either part counts as NaN.
#define COMPLEX_RIVAL(T, name) \
  bool op_##name(const T a, const T b) { \
    const bool a_nan = is_nan(a.x) || is_nan(a.y), b_nan = is_nan(b.x) || is_nan(b.y); \
    const bool ahead = op_equal(a.x, b.x) ? op_##name(a.y, b.y) : op_##name(a.x, b.x); \
    return !b_nan && (a_nan || ahead); \
  }
#define COMPLEX_RIVALS(T) COMPLEX_RIVAL(T, above) COMPLEX_RIVAL(T, below)
EACH_COMPLEX_TYPE(COMPLEX_RIVALS)
FOR_FLOATS(COMPARISON, above) FOR_COMPLEX(COMPARISON, above)
FOR_FLOATS(COMPARISON, below) FOR_COMPLEX(COMPARISON, below)

// Moments: a mean and the sum of squared distances from it, side by side like a complex number's
// parts, with the count as the tag. They merge as in Chan, Golub and LeVeque (1979), which
// extends Welford's update (1962) to two sets. The variance's second argument corrects the count.
#define MOMENTS(T, Pair, real, pair) \
  MERGE(merge_moments_##real) { \
    const Pair x = decode_##pair(a.value), y = decode_##pair(b.value); \
    const uint count = a.tag + b.tag; \
    const T share = T(b.tag) / T(max(count, 1u)), gap = y.x - x.x; \
    return State(encode_##pair(Pair(x.x + gap * share, x.y + y.y + gap * (gap * (T(a.tag) * share)))), count); \
  } \
  EXPORT(take_variance_##real) { \
    const Pair x = decode_##pair(a); \
    const T freedom = op_maximum(T(c.x) - decode_##real(b), T(0)); \
    return encode_##real(is_finite(x.x) ? op_divide(x.y, freedom) : T(NAN)); \
  }
MOMENTS(float, vec2, float32, complex64)
WITH_FLOAT64(MOMENTS(double, dvec2, float64, complex128))

// A sum of squares, in units of the square of a power of two, and beside it that power's exponent field.
// The unit follows the largest element, so no square that matters overflows or underflows, and the
// scaling is exact. An element enters by the hook `center`, and a merge repeats the field as the tag.
#define SQUARES(T, Pair, real, pair, FIELD, BIAS) \
  T power_##real(const int field) { return with_exponent_field(T(0), max(field, 0)); } \
  Bits square_of(const Pair z) { \
    const int field = clamp(max(exponent_field(z.x), exponent_field(z.y)), 1, 2 * BIAS - 1); \
    precise const Pair scaled = z * power_##real(2 * BIAS - field); \
    Bits bits = encode_##real(dot(scaled, scaled)); \
    bits.FIELD = uint(field); \
    return bits; \
  } \
  EXPORT(scaled_square_##real) { return square_of(Pair(decode_##real(a), 0)); } \
  EXPORT(scaled_square_##pair) { return square_of(decode_##pair(a)); } \
  MERGE(merge_squares_##real) { \
    const bool ahead = a.value.FIELD > b.value.FIELD; \
    const T x = decode_##real(a.value), y = decode_##real(b.value); \
    const T ratio = power_##real(BIAS - 2 * abs(int(a.value.FIELD - b.value.FIELD))); \
    Bits bits = encode_##real((ahead ? x : y) + (ahead ? y : x) * ratio); \
    bits.FIELD = max(a.value.FIELD, b.value.FIELD); \
    return State(bits, bits.FIELD); \
  } \
  EXPORT(times_unit_##real) { return encode_##real(decode_##real(a) * power_##real(int(c.x))); }
SQUARES(float, vec2, float32, complex64, y, 127)
WITH_FLOAT64(SQUARES(double, dvec2, float64, complex128, z, 1023))

// Moments are taken of the distance from a line's first element, so that a large mean costs no
// digits. Integers are subtracted exactly, and only then rounded.
#define INTEGER_DISTANCE(T, Unsigned) \
  float distance_from(const T x, const T origin) { \
    return x < origin ? -float(Unsigned(origin - x)) : float(Unsigned(x - origin)); \
  }
INTEGER_DISTANCE(int, uint) INTEGER_DISTANCE(uint, uint)
WITH_INT64(INTEGER_DISTANCE(int64_t, uint64_t) INTEGER_DISTANCE(uint64_t, uint64_t))
#define DISTANCE(name, T) EXPORT(name##_##T) { return encode_float32(distance_from(decode_##T(a), decode_##T(b))); }
FOR_INTEGERS(DISTANCE, offset_from)

#endif
