// Loads, stores and products of the real or complex numbers that a build filters.
#ifndef SIGNAL_NUMBERS_GLSL
#define SIGNAL_NUMBERS_GLSL

#include "lib/storage.glsl"
#include "matmul/numbers.glsl"

#ifdef FLOAT64
#define Real double
const uint REAL_SIZE = 8;
#else
#define Real float
const uint REAL_SIZE = 4;
#endif

#if defined(C64) || defined(C128)
const uint SIZE = 2 * REAL_SIZE;
Number product(const Number a, const Number b) { return a.x * b + a.y * Number(-b.y, b.x); }
#else
const uint SIZE = REAL_SIZE;
Number product(const Number a, const Number b) { return a * b; }
#endif

// The bytes in an element of the signal. A build for doubles also reads floats.
layout(constant_id = 0) const uint SOURCE_SIZE = 4;

Number element(const uvec2 address, const uint index) { return decode_number(load_nth(address, index, SIZE)); }
void set_element(const uvec2 address, const uint index, const Number value) {
  store_nth(address, index, SIZE, encode_number(value));
}

Number sample_at(const uvec2 address, const int offset) {
#ifdef F64
  if (SOURCE_SIZE == 4)
    return double(decode_float32(load(address, offset, 4)));
#endif
  return decode_number(load(address, offset, SIZE));
}

#endif
