#version 460
// The direct correlation of two arrays of any rank: result i is the sum over t of x[origin + i + t] * v[t], for the t
// at which both exist. No tap outside x is visited, since an infinite one would make NaN of a padding zero.
//
// An invocation takes a run of results along one axis. In each step it takes a block of taps along that axis, whose
// products share their loads. Steps are dealt out among layers, whose sums are added up afterwards (split-K).
// variants: f32 u32 c64 int64+u64 float64+f64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "lib/indexing.glsl"
#include "lib/workgroup.glsl"
#include "matmul/numbers.glsl"

// The bytes in an element of the arrays, and in a sum.
layout(constant_id = 0) const uint SOURCE_SIZE = 4;
layout(constant_id = 1) const uint SUM_SIZE = 4;
layout(constant_id = 2) const uint RANK = 1;
layout(constant_id = 3) const uint RUN_AXIS = 0;
layout(constant_id = 4) const uint RUN = 1;
layout(constant_id = 5) const uint BLOCK = 1;

// So many steps are summed apart, which shortens the chain of roundings.
const uint BATCH = 16;

struct Reach {
  Divisor runs, steps;
  int origin;
  uint x_size, v_size, count, x_stride, v_stride, sum_stride;
};

// Innermost axis first. All three arrays are contiguous.
layout(buffer_reference, std430, buffer_reference_align = 4) readonly buffer Reaches { Reach axis[]; };

layout(push_constant) uniform Push {
  Source x, v;
  Target sums;
  Reaches axes;
  uint results, layers, first_step, end_step, count;
  // Whether to add to the sums that an earlier launch left.
  uint resume;
} p;

#define EACH(i, count) [[unroll]] for (uint i = 0; i < (count); i++)
#define AXIS(a) p.axes.axis[a]
#define STRIDE(a, name) ((a) == 0 ? 1 : AXIS(a).name)

Number element(const uvec2 address, const uint index) {
  return widen(load_nth(address, index, SOURCE_SIZE), SOURCE_SIZE);
}

Number product(const Number a, const Number b) {
#if defined(C64) || defined(C128)
  return a.x * b + a.y * Number(-b.y, b.x);
#else
  return a * b;
#endif
}

// On each axis: where the first result's first tap lies in x, and the taps that reach x from some result.
uint start[RANK], low[RANK], high[RANK];
uint x_stride[RANK], v_stride[RANK], x_length;
Divisor steps[RANK];
Number part[RUN];

// A block's products. Its first cell is at `position` along the run's axis, which wraps if it is negative.
void add_block(const uint cell, const uint tap, const uint position, const uint taps, const bool is_inside) {
  Number cells[RUN + BLOCK - 1];
  EACH(i, RUN + BLOCK - 1) {
    cells[i] = Number(0);
    if (is_inside || position + i < x_length)
      cells[i] = element(uvec2(p.x), cell + i * x_stride[RUN_AXIS]);
  }
  EACH(t, BLOCK) if (t == 0 || t < taps) {
    const Number weight = element(uvec2(p.v), tap + t * v_stride[RUN_AXIS]);
    EACH(r, RUN) if (is_inside || position + r + t < x_length) part[r] += product(cells[r + t], weight);
  }
}

void take_step(uint step) {
  uint cell = 0, tap = 0, along = 0;
  bool exists = true;
  EACH(a, RANK) {
    const uint t = low[a] + (a == RANK - 1 ? step : peel(step, steps[a])) * (a == RUN_AXIS ? BLOCK : 1);
    exists = exists && t < high[a];
    cell += (start[a] + t) * x_stride[a];
    tap += t * v_stride[a];
    along = a == RUN_AXIS ? t : along;
  }
  if (!exists)
    return;
  const uint position = start[RUN_AXIS] + along, taps = high[RUN_AXIS] - along;
  if (RUN + BLOCK == 2 || position < x_length && position + RUN + BLOCK - 1 <= x_length)
    add_block(cell, tap, position, taps, true);
  else
    add_block(cell, tap, position, taps, false);
}

void main() {
  uint layer = INVOCATION_INDEX, place = 0, wanted = 0;
  if (layer >= p.count)
    return;
  EACH(a, RANK) {
    const uint run = a == RUN_AXIS ? RUN : 1, first = peel(layer, DIVISOR(AXIS(a).runs)) * run;
    const int corner = AXIS(a).origin + int(first);
    start[a] = uint(corner);
    low[a] = uint(max(1 - int(run) - corner, 0));
    high[a] = corner < int(AXIS(a).x_size) ? min(AXIS(a).x_size - start[a], AXIS(a).v_size) : 0;
    x_stride[a] = STRIDE(a, x_stride);
    v_stride[a] = STRIDE(a, v_stride);
    steps[a] = DIVISOR(AXIS(a).steps);
    place += first * STRIDE(a, sum_stride);
    wanted = a == RUN_AXIS ? AXIS(a).count - first : wanted;
  }
  x_length = AXIS(RUN_AXIS).x_size;

  Number total[RUN];
  EACH(r, RUN) total[r] = Number(0);
  for (uint step = p.first_step + layer; step < p.end_step;) {
    EACH(r, RUN) part[r] = Number(0);
    [[dont_unroll]] for (const uint end = min(step + BATCH * p.layers, p.end_step); step < end; step += p.layers)
      take_step(step);
    EACH(r, RUN) total[r] += part[r];
  }
  EACH(r, RUN) if (r < wanted) {
    const uint index = layer * p.results + place + r * STRIDE(RUN_AXIS, sum_stride);
    const Number earlier = p.resume != 0 ? decode_number(load_nth(uvec2(p.sums), index, SUM_SIZE)) : Number(0);
    store_nth(uvec2(p.sums), index, SUM_SIZE, encode_number(earlier + total[r]));
  }
}
