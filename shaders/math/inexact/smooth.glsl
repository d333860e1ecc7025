// The smooth activations of neural networks, and the slopes of those that are used most.

const Real K(SQRT_HALF) = Real(0.70710678118654752lf), K(NORMAL_PEAK) = Real(0.39894228040143268lf);
// GELU's tanh form is x sigmoid(GELU_LINEAR x + GELU_CUBIC x^3).
const Real K(GELU_LINEAR) = Real(1.5957691216057307lf), K(GELU_CUBIC) = Real(0.071354816272600249lf);

// (sigmoid x, sigmoid -x), neither of which overflows or cancels.
Pair sigmoids(const Real x) {
  const Real decay = op_exp(-abs(x)), larger = rough_inverse(1 + decay), smaller = decay * larger;
  return x < 0 ? Pair(smaller, larger) : Pair(larger, smaller);
}

Real normal_cdf(const Real x) { return op_multiply(Real(0.5), op_add(Real(1), op_erf(x * K(SQRT_HALF)))); }
Real gelu_logit(const Real x) { return x * fma(x * x, K(GELU_CUBIC), K(GELU_LINEAR)); }

Real op_sigmoid(const Real x) { return sigmoids(x).x; }
Real op_silu(const Real x) { return op_multiply(x, op_sigmoid(x)); }
Real op_gelu(const Real x) { return op_multiply(x, normal_cdf(x)); }
Real op_gelu_tanh(const Real x) { return op_multiply(x, op_sigmoid(gelu_logit(x))); }
Real op_softsign(const Real x) { return op_divide(x, 1 + abs(x)); }

Real op_silu_backward(const Real grad, const Real x) {
  const Pair s = sigmoids(x);
  return op_multiply(grad, s.x * fma(x, s.y, Real(1)));
}

Real op_gelu_backward(const Real grad, const Real x) {
  return op_multiply(grad, fma(x * K(NORMAL_PEAK), op_exp(-0.5 * x * x), normal_cdf(x)));
}

Real op_gelu_tanh_backward(const Real grad, const Real x) {
  const Pair s = sigmoids(gelu_logit(x));
  return op_multiply(grad, s.x * fma(x * s.y, fma(x * x, 3 * K(GELU_CUBIC), K(GELU_LINEAR)), Real(1)));
}

Real op_elu(const Real x, const Real alpha) { return x > 0 ? x : op_multiply(alpha, op_expm1(x)); }
Real op_celu(const Real x, const Real alpha) { return x > 0 ? x : op_multiply(alpha, op_expm1(op_divide(x, alpha))); }
Real op_selu(const Real x) { return op_multiply(Real(1.0507009873554805lf), op_elu(x, Real(1.6732632423543772lf))); }

Real op_softplus(const Real x, const Real beta, const Real threshold) {
  const Real z = op_multiply(x, beta);
  return z > threshold ? x : op_divide(op_maximum(z, Real(0)) + op_log1p(op_exp(-abs(z))), beta);
}

Real op_hardsigmoid(const Real x) {
  return x <= -3 ? Real(0) : x >= 3 ? Real(1) : op_multiply(op_add(x, Real(3)), Real(1.0lf / 6));
}
Real op_hardswish(const Real x) { return op_multiply(x, op_hardsigmoid(x)); }
