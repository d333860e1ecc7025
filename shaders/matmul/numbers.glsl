// The type in which a build of a product kernel sums, and four of them. Narrower integers sum as
// uint and wrap when they are stored, bools are counted, and narrow floats sum as float.
#ifndef NUMBERS_GLSL
#define NUMBERS_GLSL

#include "lib/dtypes.glsl"

// Operands of two bytes are bfloat16, and not float16.
layout(constant_id = 77) const bool BFLOAT16 = false;
// Complex operands that count as their conjugates.
layout(constant_id = 20) const bool CONJUGATE_A = false;
layout(constant_id = 21) const bool CONJUGATE_B = false;

#if defined(U32)
#define Number uint
#define Quad uvec4
#define decode_number decode_uint32
#define encode_number encode_uint32
#elif defined(U64)
#define Number uint64_t
#define Quad u64vec4
#define decode_number decode_uint64
#define encode_number encode_uint64
#elif defined(F64)
#define Number double
#define Quad dvec4
#define decode_number decode_float64
#define encode_number encode_float64
#elif defined(C64)
#define Number vec2
#define Quad mat4x2
#define decode_number decode_complex64
#define encode_number encode_complex64
#elif defined(C128)
#define Number dvec2
#define Quad dmat4x2
#define decode_number decode_complex128
#define encode_number encode_complex128
#else
#define FLOAT_SUMS
#define Number float
#define Quad vec4
#define decode_number decode_float32
#define encode_number encode_float32
#endif

// sums + a * b. Drivers fuse the two steps where the hardware can.
Quad multiply_add(const Number a, const Quad b, const Quad sums) {
#if defined(C64) || defined(C128)
  return sums + a.x * b + Quad(Number(-b[0].y, b[0].x), Number(-b[1].y, b[1].x), Number(-b[2].y, b[2].x),
                               Number(-b[3].y, b[3].x)) * a.y;
#else
  return sums + a * b;
#endif
}

Quad conjugate_if(const bool wanted, Quad values) {
#if defined(C64) || defined(C128)
  if (wanted)
    [[unroll]] for (uint i = 0; i < 4; i++)
      values[i].y = -values[i].y;
#endif
  return values;
}

Number widen(const Bits bits, const uint size) {
#ifdef FLOAT_SUMS
  if (size == 2)
    return BFLOAT16 ? decode_bfloat16(bits) : decode_float16(bits);
#endif
  return decode_number(bits);
}

// A run of 1 or 4 elements of `size` bytes, from the bits of one load.
Quad widen_run(const Bits bits, const uint run, const uint size) {
  Quad values = Quad(0);
  if (run == 1)
    values[0] = widen(bits, size);
  else
    [[unroll]] for (uint i = 0; i < 4; i++)
      values[i] = widen(extract_lane(bits, i, size), size);
  return values;
}

#endif
