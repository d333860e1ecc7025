#version 460
// Layer norm (Ba et al., 2016) or RMS norm (Zhang and Sennrich, 2019) of each line, which also writes the
// line's mean and the reciprocal of its deviation; or the gradient of the input, from those.
// variants: forward backward
// features: float64

#extension GL_GOOGLE_include_directive : require
#ifdef FORWARD
#define OPERANDS Target means, scales; Source weight, bias; uvec2 eps;
#else
#define OPERANDS Source means, scales, weight;
#endif
#include "layers/lines.glsl"

layout(constant_id = 4) const bool CENTERED = true;
// Both are contiguous.
layout(constant_id = 5) const uint WEIGHT_FORMAT = 0;
layout(constant_id = 6) const uint BIAS_FORMAT = 0;
const uint STATISTIC_SIZE = SIZE == 8 ? 8 : 4;

void weigh(const uint chunk, inout Real values[VALUES]) {
  if (WEIGHT_FORMAT != 0) {
    Real weights[VALUES];
    read_line(uvec2(p.weight), 1, WEIGHT_FORMAT, chunk, weights);
    EACH_VALUE values[i] *= weights[i];
  }
}

Pair mean_over_line(const Pair own) { return over_team(own, false) * rough_inverse(Real(p.line_length)); }

#ifdef FORWARD
// The corrected two-pass algorithm (Chan, Golub and LeVeque, 1983): the second pass measures from a rough
// mean, and corrects that too, so a large mean costs no digits.
void main() {
  find_line();
  Real values[VALUES], rough = 0;
  if (!STREAMED)
    read_source(0, values);
  if (CENTERED) {
    EACH_CHUNK {
      if (STREAMED)
        read_source(chunk, values);
      EACH_VALUE rough += exists(chunk, i) ? values[i] : 0;
    }
    rough = mean_over_line(Pair(rough)).x;
  }
  Pair own = Pair(0);
  EACH_CHUNK {
    if (STREAMED)
      read_source(chunk, values);
    Pair sums = Pair(0);
    EACH_VALUE {
      const Real gap = exists(chunk, i) ? op_subtract(values[i], rough) : 0;
      sums += Pair(gap, gap * gap);
    }
    own += sums;
  }
  const Pair moments = mean_over_line(own);
  const Real rest = CENTERED ? moments.x : 0, variance = moments.y - rest * rest;
  const Real scale = op_rsqrt((variance < 0 ? 0 : variance) + widen(Bits(p.eps, 0, 0), STATISTIC_SIZE));
  if (seat.member == 0 && seat.team < p.count) {
    store(p.means, starts.w, STATISTIC_SIZE, narrow(rough + rest, STATISTIC_SIZE));
    store(p.scales, starts.w, STATISTIC_SIZE, narrow(scale, STATISTIC_SIZE));
  }
  EACH_CHUNK {
    if (STREAMED)
      read_source(chunk, values);
    EACH_VALUE values[i] = op_subtract(op_subtract(values[i], rough), rest) * scale;
    weigh(chunk, values);
    if (BIAS_FORMAT != 0) {
      Real biases[VALUES];
      read_line(uvec2(p.bias), 1, BIAS_FORMAT, chunk, biases);
      EACH_VALUE values[i] += biases[i];
    }
    write_target(chunk, values);
  }
}
#else
Real mean, scale, standardized[VALUES], grads[VALUES];

void read_both(const uint chunk) {
  read_source(chunk, standardized);
  read_grad(chunk, grads);
  weigh(chunk, grads);
  EACH_VALUE standardized[i] = op_subtract(standardized[i], mean) * scale;
}

void main() {
  find_line();
  mean = widen(load(p.means, starts.w, STATISTIC_SIZE), STATISTIC_SIZE);
  scale = widen(load(p.scales, starts.w, STATISTIC_SIZE), STATISTIC_SIZE);
  Pair own = Pair(0);
  EACH_CHUNK {
    read_both(chunk);
    Pair sums = Pair(0);
    EACH_VALUE sums += exists(chunk, i) ? grads[i] * Pair(1, standardized[i]) : Pair(0);
    own += sums;
  }
  const Pair fit = mean_over_line(own);
  EACH_CHUNK {
    if (STREAMED)
      read_both(chunk);
    EACH_VALUE grads[i] = (grads[i] - (CENTERED ? fit.x : 0) - standardized[i] * fit.y) * scale;
    write_target(chunk, grads);
  }
}
#endif
