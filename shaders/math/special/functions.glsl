// All the special functions for one precision, each file using those above it.

#include "math/special/logarithms.glsl"
#include "math/special/bessel.glsl"
#include "math/special/error.glsl"
#include "math/special/gamma.glsl"
#include "math/special/beta.glsl"
#include "math/special/incomplete.glsl"
#include "math/special/zeta.glsl"
#include "math/special/complex.glsl"

#undef Real
#undef Pair
#undef K
