#version 460
// Nearest and linear interpolation from cells to samples, and its gradient, in which each cell adds up the
// samples that read it, in a fixed order. window/gather.glsl maps either to invocations.
// features: float64

#extension GL_GOOGLE_include_directive : require
#include "window/gather.glsl"

layout(constant_id = 15) const bool LINEAR = false;
layout(constant_id = 16) const bool GRADIENT = false;

layout(push_constant) uniform Push {
  Source source;
  Target target;
  // Sample i lies at cell `scales[axis] * (i + sample_shift) - cell_shift`.
  Number scales[3];
  float sample_shift, cell_shift;
  Gather gather;
} p;

Number sums[LANES];
Bits nearest[LANES];

uint cells_on(const uint axis) { return GRADIENT ? p.gather.targets[axis].size : p.gather.sources[axis]; }
uint samples_on(const uint axis) { return GRADIENT ? p.gather.sources[axis] : p.gather.targets[axis].size; }

// The cell at or before a sample, and the weight of the next one, which is 0 at the end of the axis.
uint cell_under(const uint axis, const uint index, out Number fraction) {
  precise Number exact = p.scales[axis] * (Number(index) + p.sample_shift) - p.cell_shift;
  // PyTorch finds nearest cells in float32 for every dtype.
  const Number place = clamp(LINEAR ? exact : Number(float(exact)), 0, Number(SIGN_BIT));
  const bool unchanged = p.scales[axis] == 1;
  const uint cell = min(unchanged ? index : uint(place), cells_on(axis) - 1);
  fraction = LINEAR && !unchanged && cell + 1 < cells_on(axis) ? place - Number(cell) : 0;
  return cell;
}

// How many samples lie before a cell: an estimate, and then a search within its rounding errors.
uint samples_before(const uint axis, const uint cell) {
  const uint samples = samples_on(axis), slack = 2 + (samples >> 20);
  if (cell == 0 || cell == cells_on(axis))
    return cell == 0 ? 0 : samples;
  const uint estimate = uint(min((float(cell) + p.cell_shift) / max(float(p.scales[axis]), 1e-20), float(samples)));
  uint high = min(estimate + slack, samples), low = min(max(estimate, slack) - slack, high);
  while (low < high) {
    const uint middle = (low + high) / 2;
    Number fraction;
    if (cell_under(axis, middle, fraction) < cell)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

Reach reach_of(const uint axis, const uint at) {
  if (GRADIENT) {
    const uint first = samples_before(axis, LINEAR ? max(at, 1) - 1 : at);
    return Reach(first, samples_before(axis, at + 1) - first);
  }
  Number fraction;
  const uint cell = cell_under(axis, at, fraction);
  return Reach(cell, fraction > 0 ? 2 : 1);
}

Number weight_of(const uint axis, const uint at, const uint position) {
  Number fraction;
  const uint cell = cell_under(axis, GRADIENT ? position : at, fraction);
  return !LINEAR ? 1 : cell == (GRADIENT ? at : position) ? 1 - fraction : fraction;
}

void visit(const uint index, const uint position, const bool present, const Number weight) {
  if (LINEAR || GRADIENT) {
    Number values[LANES];
    load_numbers(uvec2(p.source), index, values);
    EACH_LANE sums[lane] += all(bvec2(present, weight > 0)) ? values[lane] * weight : 0;
  } else {
    load_group(p.source, index, SIZE, nearest);
  }
}

void main() {
  if (INVOCATION_INDEX >= p.gather.count)
    return;
  EACH_LANE sums[lane] = 0;
  gather(p.gather, find_seat(p.gather));
  if (LINEAR || GRADIENT)
    store_numbers(uvec2(p.target), sums);
  else
    store_group(p.target, SIZE, nearest);
}
