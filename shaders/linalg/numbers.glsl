// The numbers of a build of a factorization's kernel, and batches of matrices of them. Such a kernel has
// the variants "f32 c64 float64+f64 float64+c128", and _kernels/linalg/matrices.py fills its operands.
// A Number is real or complex, and a Real is its part. `+`, `-` and a product with a Real need no function.
#ifndef LINALG_NUMBERS_GLSL
#define LINALG_NUMBERS_GLSL

#include "lib/dtypes.glsl"
// op_divide is correctly rounded, and op_sqrt, op_hypot and op_abs neither overflow nor underflow.
#include "math/inexact.glsl"

#if defined(F64) || defined(C128)
#define Real double
#define Complex dvec2
#define decode_real decode_float64
#define encode_real encode_float64
const uint REAL_SIZE = 8;
// The distance from 1 to the next number, and the least normal number.
const Real EPSILON = 2.220446049250313e-16lf, SAFE_MINIMUM = 2.2250738585072014e-308lf;
#else
#define Real float
#define Complex vec2
#define decode_real decode_float32
#define encode_real encode_float32
const uint REAL_SIZE = 4;
const Real EPSILON = 1.1920929e-7, SAFE_MINIMUM = 1.17549435e-38;
#endif

#if defined(C64) || defined(C128)
#define COMPLEX
#define Number Complex
#ifdef C64
#define decode_number decode_complex64
#define encode_number encode_complex64
#else
#define decode_number decode_complex128
#define encode_number encode_complex128
#endif
const uint NUMBER_SIZE = 2 * REAL_SIZE;
Number as_number(const Real x) { return Number(x, 0); }
Real real_part(const Number z) { return z.x; }
Real imaginary_part(const Number z) { return z.y; }
Number conjugate(const Number z) { return Number(z.x, -z.y); }
Number times(const Number a, const Number b) { return a.x * b + a.y * Number(-b.y, b.x); }
Real modulus(const Number z) { return op_abs(z); }
#else
#define Number Real
#define decode_number decode_real
#define encode_number encode_real
const uint NUMBER_SIZE = REAL_SIZE;
Number as_number(const Real x) { return x; }
Real real_part(const Number x) { return x; }
Real imaginary_part(const Number x) { return Real(0); }
Number conjugate(const Number x) { return x; }
Number times(const Number a, const Number b) { return a * b; }
Real modulus(const Number x) { return abs(x); }
#endif

Real squared_modulus(const Number z) { return dot(z, z); }
// The size by which LAPACK picks pivots and tests for convergence.
Real sum_of_parts(const Number z) { return abs(real_part(z)) + abs(imaginary_part(z)); }

// Batches of matrices, with the strides of [batch, row, column] in elements.
struct SourceMatrices {
  Source data;
  uint batch, row, column;
};
struct TargetMatrices {
  Target data;
  uint batch, row, column;
};

#define load_number(pointer, index) decode_number(load_nth(uvec2(pointer), index, NUMBER_SIZE))
#define store_number(pointer, index, value) store_nth(uvec2(pointer), index, NUMBER_SIZE, encode_number(value))
#define load_real(pointer, index) decode_real(load_nth(uvec2(pointer), index, REAL_SIZE))
#define store_real(pointer, index, value) store_nth(uvec2(pointer), index, REAL_SIZE, encode_real(value))

// Element (i, j) of matrix b.
#define element_index(m, b, i, j) ((b) * m.batch + (i) * m.row + (j) * m.column)
#define load_element(m, b, i, j) load_number(m.data, element_index(m, b, i, j))
#define store_element(m, b, i, j, value) store_number(m.data, element_index(m, b, i, j), value)

#endif
