// What one tap does to a window's state `a`, given the cell `b` and the filter's weight `c`. All three are
// widened to 32 or 64 bits in .xy. dilate_T and erode_T keep the best value. contest_T also keeps, in .z,
// the number (c.w) of the last tap to reach it.
#ifndef MORPHOLOGY_TAPS_GLSL
#define MORPHOLOGY_TAPS_GLSL

#include "lib/dtypes.glsl"

// A cell outside the image. Floats read it as NaN, and integers tell it by .z.
const Bits ABSENT = Bits(~0u);

// Unlike max and min, NMax and NMin are defined to pass over NaN, and they are one instruction too.
#define SKIPPING_NAN(T) \
  spirv_instruction(set = "GLSL.std.450", id = 79) T least_number(T a, T b); \
  spirv_instruction(set = "GLSL.std.450", id = 80) T greatest_number(T a, T b);
EACH_FLOAT_TYPE(SKIPPING_NAN)

#define FLOAT_TAPS(T) \
  EXPORT(dilate_##T) { return encode_##T(greatest_number(decode_##T(a), decode_##T(b) + decode_##T(c))); } \
  EXPORT(erode_##T) { return encode_##T(least_number(decode_##T(a), decode_##T(b) - decode_##T(c))); }

#define CONTEST(name, Wide, T, usable, sum) \
  EXPORT(contest_##name) { \
    const T best = decode_##Wide(a), value = sum; \
    const bool wins = all(bvec2(usable, value >= best)); \
    return Bits(encode_##Wide(wins ? value : best).xy, wins ? c.w : a.z, 0); \
  }

// Rounding keeps order, so a narrow float finds its best value in float32. Only its ties need each sum rounded.
#define NARROW_TAPS(T) \
  EXPORT(dilate_##T) { return dilate_float32(a, b, c); } \
  EXPORT(erode_##T) { return erode_float32(a, b, c); } \
  CONTEST(T, float32, float, true, round_to_##T(decode_float32(b) + decode_float32(c)))

FLOAT_TAPS(float32)
NARROW_TAPS(float16)
NARROW_TAPS(bfloat16)
CONTEST(float32, float32, float, true, decode_float32(b) + decode_float32(c))
#ifdef FLOAT64
FLOAT_TAPS(float64)
CONTEST(float64, float64, double, true, decode_float64(b) + decode_float64(c))
#endif

// Sums of short integers fit an int. The state starts at one end of the range, so only the other end
// needs a clamp, and an absent cell is a value too far past the first end to count.
const int FAR = 1 << 20;
#define SHORT_INTEGER_TAPS(name, low, high) \
  EXPORT(dilate_##name) { return encode_int32(max(int(a.x), min((b.z == 0 ? int(b.x) : -FAR) + int(c.x), high))); } \
  EXPORT(erode_##name) { return encode_int32(min(int(a.x), max((b.z == 0 ? int(b.x) : FAR) - int(c.x), low))); } \
  CONTEST(name, int32, int, b.z == 0, clamp(int(b.x) + int(c.x), low, high))

SHORT_INTEGER_TAPS(bool, 0, 1)
SHORT_INTEGER_TAPS(uint8, 0, 0xff)
SHORT_INTEGER_TAPS(uint16, 0, 0xffff)
SHORT_INTEGER_TAPS(int8, ~0x7f, 0x7f)
SHORT_INTEGER_TAPS(int16, ~0x7fff, 0x7fff)

// Longer ones saturate another way: x is first clamped to where adding the weight stays in range.
#define INTEGER_TAPS(name, T, low, high) \
  T raised_##name(const T x, const T w) { return clamp(x, low - min(w, T(0)), high - max(w, T(0))) + w; } \
  T lowered_##name(const T x, const T w) { return clamp(x, low + max(w, T(0)), high + min(w, T(0))) - w; } \
  EXPORT(dilate_##name) { \
    const Bits best = encode_##name(max(decode_##name(a), raised_##name(decode_##name(b), decode_##name(c)))); \
    return b.z == 0 ? best : a; \
  } \
  EXPORT(erode_##name) { \
    const Bits best = encode_##name(min(decode_##name(a), lowered_##name(decode_##name(b), decode_##name(c)))); \
    return b.z == 0 ? best : a; \
  } \
  CONTEST(name, name, T, b.z == 0, raised_##name(decode_##name(b), decode_##name(c)))

INTEGER_TAPS(uint32, uint, 0u, ~0u)
INTEGER_TAPS(int32, int, ~0x7fffffff, 0x7fffffff)
#ifdef INT64
INTEGER_TAPS(uint64, uint64_t, 0ul, ~0ul)
INTEGER_TAPS(int64, int64_t, ~0x7fffffffffffffffl, 0x7fffffffffffffffl)
#endif

#endif
