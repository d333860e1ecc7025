#version 460
// One axis of the Euclidean distance transform: for each place i of a line, the least over its places j of
// costs[j] + weight * (i - j)^2, and the first j that gives it. That is the lower envelope of parabolas
// (Felzenszwalb and Huttenlocher, 2012), found here by divide and conquer. Arrays have the shape (outer, line, inner).
//
// Of two neighbouring blocks of places, the first has the better j up to some i, and the second from there on.
// `split` finds that i, one invocation for each pair of blocks, and stores it at the second block's start. A
// launch for each size of block, from 1 up, makes a search tree, which `choose` descends, one invocation for
// each i. So no loop is much longer than the logarithm of the line, whatever the image shows.
// variants: uint32 float32 float64

#extension GL_GOOGLE_include_directive : require
#include "lib/dtypes.glsl"
#include "lib/indexing.glsl"
#include "lib/workgroup.glsl"

#if defined(UINT32)
#define Cost uint
#define COST_SIZE 4
#define NONE ~0u
#elif defined(FLOAT32)
#define Cost float
#define COST_SIZE 4
#define NONE INFINITY
#else
#define Cost double
#define COST_SIZE 8
#define NONE INFINITY64
#endif

layout(buffer_reference, std430, buffer_reference_align = COST_SIZE) readonly buffer Costs { Cost values[]; };
layout(buffer_reference, std430, buffer_reference_align = COST_SIZE) buffer LeastCosts { Cost values[]; };

layout(push_constant) uniform Push {
  // A cost of NONE is of a place with no background cell yet. `sites` holds that cell's index, if wanted.
  Costs costs;
  Source sites;
  LeastCosts least;
  Target best_sites, splits;
  Cost weight;
  // A line has `tasks` invocations.
  Divisor inner, tasks;
  uint size, block, count, has_sites, guesses;
} p;

uint line_start;

uint index_of(const uint place) { return line_start + place * p.inner.size; }

Cost cost_at(const uint i, const uint j) {
  const Cost cost = p.costs.values[index_of(j)], gap = Cost(abs(int(i - j)));
  return cost == NONE ? NONE : cost + p.weight * (gap * gap);
}

// One step down the tree, from the block at j of twice `half_block` places to the half that is better for i.
uint descend(const uint i, const uint j, const uint half_block) {
  const uint middle = j + half_block;
  return all(bvec2(middle < p.size, i >= p.splits.words[index_of(min(middle, p.size - 1))])) ? middle : j;
}

// About the first place where a site `apart` places on beats an earlier one, from their costs at i.
uint crossing(const uint i, const Cost earlier, const Cost later, const uint apart) {
  // Keeps a whole quotient from being rounded down.
  const float NUDGE = 1.0 / 4096;
  const float lead = later < earlier ? -float(earlier - later) : float(later - earlier);
  const float place = float(i + 1) + floor(lead / (2 * float(p.weight) * float(apart)) + NUDGE);
  return place > 0 ? uint(min(place, float(p.size))) : 0;
}

// Newton's method picks the first `guesses` places to try, and bisection the rest. Only exact comparisons narrow
// the range, so a poor guess costs nothing but time.
void split(const uint pair) {
  const uint first = 2 * pair * p.block, second = first + p.block;
  uint low = 0, high = p.size, guess = second;
  for (uint tries = 0; low < high; tries++) {
    const uint i = tries < p.guesses ? clamp(guess, low, high - 1) : (low + high) / 2;
    uvec2 best = uvec2(first, second);
    for (uint half_block = p.block / 2; half_block > 0; half_block /= 2)
      best = uvec2(descend(i, best.x, half_block), descend(i, best.y, half_block));
    const Cost earlier = cost_at(i, best.x), later = cost_at(i, best.y);
    if (earlier == NONE || later == NONE)
      low = high = later == NONE ? p.size : 0;
    else if (later < earlier)
      high = i;
    else
      low = i + 1;
    guess = crossing(i, earlier, later, best.y - best.x);
  }
  p.splits.words[index_of(second)] = low;
}

void choose(const uint i) {
  uint j = 0;
  for (uint half_block = p.block / 2; half_block > 0; half_block /= 2)
    j = descend(i, j, half_block);
  p.least.values[index_of(i)] = cost_at(i, j);
  if (p.has_sites != 0)
    p.best_sites.words[index_of(i)] = p.sites.words[index_of(j)];
}

void stage(const uint task) {}

void main() {
  uint outer = INVOCATION_INDEX;
  if (outer >= p.count)
    return;
  const uint inner = peel(outer, p.inner), task = peel(outer, p.tasks);
  line_start = outer * p.size * p.inner.size + inner;
  stage(task);
}
