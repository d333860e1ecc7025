#version 460
// Running combinations along lines of any strides. A line is cut into chunks, and a team of
// invocations takes one: each runs over LANES neighbours, and the team then scans those runs' totals
// in shared memory (Hillis and Steele, 1986). Lines of several chunks take one launch that writes only
// each chunk's total, and, once the totals are scanned, another that starts each chunk from its predecessor's.
// features: int64 float64

#extension GL_GOOGLE_include_directive : require
#include "lib/indexing.glsl"
#include "math/arithmetic.glsl"
#include "math/casts.glsl"
#include "math/comparison.glsl"
#include "reduce/teams.glsl"

layout(constant_id = 0) const uint LANES = 4;
// Sizes in bytes of an input, a running value and an output.
layout(constant_id = 1) const uint SOURCE_SIZE = 4;
layout(constant_id = 2) const uint SIZE = 4;
layout(constant_id = 3) const uint TARGET_SIZE = 4;
// Lines are contiguous and aligned.
layout(constant_id = 4) const bool WIDE_SOURCE = false;
layout(constant_id = 5) const bool WIDE_TARGET = false;

#include "lib/lanes.glsl"

layout(push_constant) uniform Push {
  Bits identity;
  Source source, carries;
  Target target, totals;
  // For each chunk: its offset in the source, the target and the totals, and its place in its line.
  Axes chunks;
  int source_step, target_step, totals_step;
  uint count, source_length, target_length;
  uint team, width;
  uint exclusive, totals_only;
} p;

EXPORT(widen) { return a; }
EXPORT(combine) { return a; }
EXPORT(narrow) { return a; }
#define JOIN(a, b) combine(a, b, Bits(0))
#define EACH_WORD [[unroll]] for (uint word = 0; word < WORDS; word++)

const uint WORDS = (SIZE + 3) / 4;
// Two halves take turns, so that a step needs one barrier.
shared uint posted[2 * WORKGROUP * WORDS];
uint turn = 0;

// Gives `value` to the team, and returns that of the invocation `back` places earlier.
Bits exchange(const Bits value, const uint back) {
  turn ^= 1;
  EACH_WORD posted[(turn * WORDS + word) * WORKGROUP + gl_LocalInvocationID.x] = value[word];
  barrier();
  Bits other = Bits(0);
  EACH_WORD other[word] = posted[(turn * WORDS + word) * WORKGROUP + (gl_LocalInvocationID.x - back) % WORKGROUP];
  return other;
}

// Lanes from `valid` on hold junk, which only ever reaches later lanes.
void read_run(const int offset, const uint valid, out Bits run[LANES]) {
  EACH_LANE run[lane] = Bits(0);
  if (valid == 0)
    return;
  if (WIDE_SOURCE)
    load_lanes(advance(uvec2(p.source), offset, SOURCE_SIZE), SOURCE_SIZE, valid, run);
  else
    EACH_LANE run[lane] = load(p.source, offset + int(min(lane, valid - 1)) * p.source_step, SOURCE_SIZE);
}

void write_run(const int offset, const uint valid, const Bits run[LANES]) {
  if (WIDE_TARGET)
    store_lanes(advance(uvec2(p.target), offset, TARGET_SIZE), TARGET_SIZE, valid, run);
  else
    EACH_LANE if (lane < valid) store(p.target, offset + int(lane) * p.target_step, TARGET_SIZE, run[lane]);
}

void main() {
  const Seat seat = find_seat(p.team, p.width);
  const uint chunk = seat.team, member = seat.member;
  const ivec4 at = locate(p.chunks, min(chunk, p.count - 1));
  const uint ahead = member * LANES, first = uint(at.w) + ahead;

  Bits run[LANES];
  read_run(at.x + int(ahead) * p.source_step, min(LANES, p.source_length - min(first, p.source_length)), run);
  EACH_LANE {
    run[lane] = widen(run[lane], Bits(0), Bits(0));
    if (lane > 0)
      run[lane] = JOIN(run[lane - 1], run[lane]);
  }

  Bits total = run[LANES - 1];
  for (uint reach = 1; reach < p.team; reach *= 2) {
    const Bits earlier = exchange(total, reach * p.width);
    if (member >= reach)
      total = JOIN(earlier, total);
  }
  Bits before = exchange(total, p.width);
  if (chunk >= p.count)
    return;
  if (p.totals_only != 0) {
    if (member == p.team - 1)
      store(p.totals, at.z, SIZE, total);
    return;
  }

  // The identity is never combined: 0 + -0 is not -0, and (1 + 0j) * inf has a NaN part.
  if (at.w > 0) {
    const Bits carry = load(p.carries, at.z - p.totals_step, SIZE);
    before = member > 0 ? JOIN(carry, before) : carry;
  }
  Bits previous = first > 0 ? before : p.identity;
  EACH_LANE {
    const Bits inclusive = first > 0 ? JOIN(before, run[lane]) : run[lane];
    run[lane] = narrow(p.exclusive != 0 ? previous : inclusive, Bits(0), Bits(0));
    previous = inclusive;
  }
  if (first < p.target_length)
    write_run(at.y + int(ahead) * p.target_step, min(LANES, p.target_length - first), run);
}
