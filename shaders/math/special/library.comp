// The library of special functions. It is never launched, and is read only by programs that link one
// of its functions, whose names all start with `special_`. As in ../inexact.glsl, each algorithm is
// written once and compiled for each precision. Every loop has a bound that no operand can raise.
#version 460
#extension GL_GOOGLE_include_directive : require
#define FLOAT64
#include "math/inexact.glsl"
#include "math/special/coefficients/bessel.glsl"
#include "math/special/coefficients/error.glsl"
#include "math/special/coefficients/gamma.glsl"

#define Real float
#define Pair vec2
#define K(name) name##_32
#include "math/special/functions.glsl"

#define Real double
#define Pair dvec2
#define K(name) name##_64
#include "math/special/functions.glsl"

// Narrow floats are cast by the caller.
#define REAL(M, name) M(special_##name, float32) M(special_##name, float64)
#define INEXACT(M, name) REAL(M, name) FOR_COMPLEX(M, special_##name)

REAL(UNARY, logit) REAL(UNARY, exprel) REAL(BINARY, rel_entr) REAL(BINARY, kl_div)
INEXACT(UNARY, gamma) INEXACT(UNARY, rgamma) INEXACT(UNARY, loggamma) INEXACT(UNARY, psi)
REAL(UNARY, gammaln) REAL(UNARY, gammasgn) REAL(BINARY, beta) REAL(BINARY, betaln)
REAL(BINARY, gammainc) REAL(BINARY, gammaincc) REAL(BINARY, gamma_density)
REAL(TERNARY, betainc) REAL(TERNARY, betaincc) REAL(TERNARY, beta_density)
REAL(UNARY, riemann_zeta) REAL(BINARY, zeta) REAL(BINARY, polygamma)
FOR_COMPLEX(UNARY, special_erf) INEXACT(UNARY, erfc) INEXACT(UNARY, erfcx) REAL(UNARY, erfcx_excess)
INEXACT(UNARY, ndtr) INEXACT(UNARY, log_ndtr) REAL(UNARY, log_ndtr_slope)
REAL(UNARY, erfinv) REAL(UNARY, erfcinv) REAL(UNARY, ndtri)
REAL(UNARY, j0) REAL(UNARY, j1) REAL(UNARY, y0) REAL(UNARY, y1)
REAL(UNARY, i0) REAL(UNARY, i1) REAL(UNARY, i0e) REAL(UNARY, i1e)
REAL(UNARY, k0) REAL(UNARY, k1) REAL(UNARY, k0e) REAL(UNARY, k1e)

void main() {}
