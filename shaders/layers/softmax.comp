#version 460
// The softmax of each line, or its logarithm, or the gradient of either from its result.
// features: float64

#extension GL_GOOGLE_include_directive : require
// If `masked`, a line that is all -inf gives zeros.
#define OPERANDS uint masked;
#include "layers/lines.glsl"

layout(constant_id = 4) const bool LOG = false;

// Online softmax (Milakov and Gimelshein, 2018): each invocation sums against a running maximum of its own,
// which is finite, and rescales the sum when that rises, and again once the line's maximum is known.
// For the logarithm the values at the maximum are counted apart, so that a sum barely over 1 keeps its digits.
void forward() {
  Real values[VALUES], maximum = LOWEST, own = 0, ties = 0;
  EACH_CHUNK {
    read_source(chunk, values);
    const Real before = maximum;
    EACH_VALUE maximum = max(maximum, values[i]);
    if (LOG && STREAMED && maximum > before) {
      own += ties;
      ties = 0;
    }
    Real sum = 0;
    EACH_VALUE {
      const Real below = values[i] - maximum, weight = exp_below(below);
      const bool tied = LOG && below == 0;
      sum += exists(chunk, i) && !tied ? weight : 0;
      ties += exists(chunk, i) && tied ? 1 : 0;
      if (!LOG && !STREAMED)
        values[i] = weight;
    }
    own = STREAMED ? fma(own, exp_below(before - maximum), sum) : sum;
  }
  const Real top = over_team(Pair(maximum), true).x, rescale = exp_below(maximum - top);
  const Pair sums = over_team(LOG && maximum == top ? Pair(own, ties) : Pair((own + ties) * rescale, 0), false);
  const Real total = LOG ? sums.x + sums.y : sums.x;
  const Real empty = Real(p.masked != 0 ? 0 : NAN);
  const Real last = total == 0 ? empty
                    : LOG      ? op_log1p(sums.x + (sums.y - 1))
                               : rough_inverse(total) * (STREAMED ? 1 : rescale);
  EACH_CHUNK {
    if (STREAMED)
      read_source(chunk, values);
    EACH_VALUE {
      const Real below = op_subtract(values[i], top);
      values[i] = LOG ? op_subtract(below, last) : (STREAMED ? exp_below(below) : values[i]) * last;
    }
    write_target(chunk, values);
  }
}

void backward() {
  Real y[VALUES], grads[VALUES], own = 0;
  EACH_CHUNK {
    if (!LOG || !STREAMED)
      read_source(chunk, y);
    read_grad(chunk, grads);
    Real sum = 0;
    EACH_VALUE sum += !exists(chunk, i) ? 0 : LOG ? grads[i] : grads[i] * y[i];
    own += sum;
  }
  const Real total = over_team(Pair(own), false).x;
  EACH_CHUNK {
    if (STREAMED) {
      read_source(chunk, y);
      read_grad(chunk, grads);
    }
    EACH_VALUE grads[i] = LOG ? grads[i] - exp_below(y[i]) * total : y[i] * (grads[i] - total);
    write_target(chunk, grads);
  }
}

void pass() {}

void main() {
  find_line();
  pass();
}
