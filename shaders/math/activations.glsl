// Activations and their gradients. They select, so what is not chosen cannot turn a result into NaN.
#ifndef ACTIVATIONS_GLSL
#define ACTIVATIONS_GLSL

#include "math/arithmetic.glsl"

#define PRELU(T) T op_prelu(const T x, const T slope) { return x < 0 ? op_multiply(x, slope) : x; }
EACH_INTEGER_TYPE(PRELU) EACH_FLOAT_TYPE(PRELU)

// `y` is the ELU's output.
#define ELU_BACKWARD(T) \
  T op_elu_backward(const T grad, const T y, const T alpha) { \
    return y >= 0 ? grad : op_multiply(grad, op_add(y, alpha)); \
  }
EACH_FLOAT_TYPE(ELU_BACKWARD)

FOR_REALS(BINARY, prelu)
FOR_FLOATS(TERNARY, elu_backward)

#endif
