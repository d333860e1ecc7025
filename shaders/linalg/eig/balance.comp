#version 460
// Scales a matrix to D^-1 A D, with powers of two in D, until each row of the block that isolate.comp left has
// about its column's 2-norm (Parlett and Reinsch, as in LAPACK's gebal). A workgroup takes one matrix, and a turn
// takes one row and its column. Norms are kept as logarithms, so no scale is too large or small.
// variants: f32 c64 float64+f64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "linalg/eig/workspace.glsl"

layout(push_constant) uniform Push {
  // [batch, n, n], and D's [batch, n].
  Target a, exponents;
  // [batch, 2], as in isolate.comp.
  Source isolated;
  // [batch, 2]: the next row, and the turns since the last change.
  Target progress;
  int n;
  uint turns, batch;
} p;

// A step must shrink the sum of the two norms to this share.
const float GAIN = 0.95;
const float LOG_OF_ZERO = -1e6;
// No norm grows past 2^CEILING, or shrinks below 2^FLOOR.
const float CEILING = -LEAST_EXPONENT - 1, FLOOR = LEAST_EXPONENT + 7 * int(REAL_SIZE);

// Of the column and the row within the block, and then of all of both.
shared vec4 logs[WORKGROUP];

#define log_sum(a, b) (max(a, b) + log2(1 + exp2(-min(abs((a) - (b)), 64))))

float log_square(const Real x) {
  int exponent;
  const float significand = float(significand_of(x, exponent));
  return is_zero(x) ? LOG_OF_ZERO : 2 * (exponent + log2(significand));
}

float log_squared_modulus(const uint index) {
  const Number z = read_number(p.a, index);
  const float of_real = log_square(real_part(z)), of_imaginary = log_square(imaginary_part(z));
  return log_sum(of_real, of_imaginary);
}

// By which power of two the column should grow, and the row shrink, given the logarithms of their norms.
int step_for(const vec4 norms) {
  if (min(norms.x, norms.y) < LOG_OF_ZERO / 4)
    return 0;
  const float gap = norms.y - norms.x;
  const float most = max(min(CEILING - norms.z, norms.y - FLOOR), 0), least = min(max(norms.w - CEILING, FLOOR - norms.x), 0);
  const int step = clamp(int(clamp(ceil((gap - 1) / 2), least, most)), LEAST_EXPONENT, -LEAST_EXPONENT);
  return log_sum(float(step), gap - step) < log_sum(0.0, gap) + log2(GAIN) ? step : 0;
}

void main() {
  const uint self = gl_LocalInvocationID.x;
  const int n = p.n, b = int(min(WORKGROUP_INDEX, p.batch - 1)), matrix = b * n * n;
  const int low = int(p.isolated.words[2 * b]), end = n - int(p.isolated.words[2 * b + 1]);
  int i = max(low, int_at(p.progress, 2 * b)), idle = int_at(p.progress, 2 * b + 1);
  const uint turns = WORKGROUP_INDEX < p.batch ? p.turns : 0;
  [[dont_unroll]] for (uint turn = 0; turn < turns && idle < end - low; turn++) {
    vec4 sums = vec4(LOG_OF_ZERO);
    EACH_INDEX(j, 0, n) {
      const vec2 both = vec2(log_squared_modulus(matrix + j * n + i), log_squared_modulus(matrix + i * n + j));
      const vec4 terms = vec4(j >= low && j < end ? both : vec2(LOG_OF_ZERO), both);
      sums = log_sum(sums, terms);
    }
    logs[self] = sums;
    barrier();
    for (uint reach = WORKGROUP / 2; reach > 0; reach /= 2) {
      if (self < reach)
        logs[self] = log_sum(logs[self], logs[self + reach]);
      barrier();
    }
    const int step = step_for(logs[0] / 2), row = i;
    EACH_INDEX(j, 0, step == 0 ? 0 : n) if (j != row) {
      write_number(p.a, matrix + j * n + row, read_number(p.a, matrix + j * n + row) * two_to(step));
      write_number(p.a, matrix + row * n + j, read_number(p.a, matrix + row * n + j) * two_to(-step));
    }
    i = i + 1 < end ? i + 1 : low;
    idle = step == 0 ? idle + 1 : 0;
    if (self == 0) {
      int_at(p.exponents, b * n + row) += step;
      int_at(p.progress, 2 * b) = i;
      int_at(p.progress, 2 * b + 1) = idle;
    }
    meet();
  }
}
