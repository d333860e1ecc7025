// The type that the layers' kernels compute in: double in a float64 build, and otherwise float.
#ifndef REALS_GLSL
#define REALS_GLSL

#include "math/inexact.glsl"

// An element's format is its size in bytes, with a mark that tells the narrow floats apart. 0 stands for
// no array. _kernels/layers/formats.py gives them.
const uint FLOAT16 = 0x102, BFLOAT16 = 0x202;
#define size_of(format) ((format) & 0xff)

#ifdef FLOAT64
#define Real double
#define Pair dvec2
const Real LOWEST = -1.7976931348623157e308lf;
Real widen(const Bits bits, const uint format) { return decode_float64(bits); }
Bits narrow(const Real x, const uint format) { return encode_float64(x); }
Real exp_below(const Real x) { return op_exp(x); }
#else
#define Real float
#define Pair vec2
const Real LOWEST = -3.4028234663852886e38;
Real widen(const Bits bits, const uint format) {
  return format == BFLOAT16 ? decode_bfloat16(bits) : format == FLOAT16 ? decode_float16(bits) : decode_float32(bits);
}
Bits narrow(const Real x, const uint format) {
  return format == BFLOAT16 ? encode_bfloat16(x) : format == FLOAT16 ? encode_float16(x) : encode_float32(x);
}
// exp of the distance below a maximum. The built-in's error grows with |x|, as does that of the distance.
Real exp_below(const Real x) { return x < -87.0 ? 0.0 : exp(x); }
#endif

#endif
