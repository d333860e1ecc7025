// Activations and their gradients. They select, so what is not chosen cannot turn a result into NaN.
#ifndef ACTIVATIONS_GLSL
#define ACTIVATIONS_GLSL

#include "math/arithmetic.glsl"
#include "math/inexact.glsl"

#define RELU(T) T op_relu(const T x) { return x <= 0 ? T(0) : x; }
EACH_INTEGER_TYPE(RELU) EACH_FLOAT_TYPE(RELU)

#define PRELU(T) T op_prelu(const T x, const T slope) { return x < 0 ? op_multiply(x, slope) : x; }
EACH_INTEGER_TYPE(PRELU) EACH_FLOAT_TYPE(PRELU)

// `y` is the ELU's output.
#define ELU_BACKWARD(T) \
  T op_elu_backward(const T grad, const T y, const T alpha) { \
    return y >= 0 ? grad : op_multiply(grad, op_add(y, alpha)); \
  }
EACH_FLOAT_TYPE(ELU_BACKWARD)

FOR_REALS(UNARY, relu) FOR_REALS(BINARY, prelu)
FOR_FLOATS(BINARY, elu) FOR_FLOATS(TERNARY, elu_backward) FOR_FLOATS(BINARY, celu) FOR_FLOATS(UNARY, selu)
FOR_FLOATS(UNARY, sigmoid) FOR_FLOATS(UNARY, hardsigmoid) FOR_FLOATS(UNARY, hardswish)
FOR_FLOATS(UNARY, softsign) FOR_FLOATS(TERNARY, softplus)
FOR_FLOATS(UNARY, silu) FOR_FLOATS(BINARY, silu_backward)
FOR_FLOATS(UNARY, gelu) FOR_FLOATS(BINARY, gelu_backward)
FOR_FLOATS(UNARY, gelu_tanh) FOR_FLOATS(BINARY, gelu_tanh_backward)

#endif
