// All the functions for one precision, each file using those above it. See ../inexact.glsl.

#include "math/inexact/pairs.glsl"
#include "math/inexact/words.glsl"
#include "math/inexact/roots.glsl"
#include "math/inexact/exponentials.glsl"
#include "math/inexact/logarithms.glsl"
#include "math/inexact/powers.glsl"
#include "math/inexact/circular.glsl"
#include "math/inexact/hyperbolic.glsl"
#include "math/inexact/smooth.glsl"
#include "math/inexact/complex.glsl"
#include "math/inexact/complex_inverses.glsl"

#undef Real
#undef Pair
#undef K
#undef Words
#undef EACH_WORD
