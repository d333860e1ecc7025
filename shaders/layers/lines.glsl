// For kernels that compute something of a whole line, and then rewrite each element with it. A team
// of invocations takes a line, and each keeps ITEMS runs of LANES elements in registers, so memory is
// read once. A STREAMED line is longer than that, and each pass over it reads it again in chunks.
// Define OPERANDS first, as the kernel's own push constants. _kernels/layers/lines.py fills the others.
#ifndef LINES_GLSL
#define LINES_GLSL

#include "layers/reals.glsl"
#include "lib/indexing.glsl"
#include "reduce/teams.glsl"

// With several lanes, every line is contiguous, aligned, and whole runs long.
layout(constant_id = 0) const uint LANES = 1;
layout(constant_id = 1) const uint ITEMS = 4;
layout(constant_id = 2) const uint FORMAT = 4;
layout(constant_id = 3) const bool STREAMED = false;
const uint SIZE = size_of(FORMAT);

#include "lib/lanes.glsl"

// The vectors go with the input, its gradient, the target, and an array with one element for each line.
layout(push_constant) uniform Push {
  ivec4 steps;      // along a line
  ivec4 line_steps; // from line to line, unless that takes a table
  Axes table;
  Source source, grad;
  Target target;
  OPERANDS
  uint count, line_length, chunks, team, width, has_table;
} p;

const uint VALUES = ITEMS * LANES;
#define EACH_CHUNK [[dont_unroll]] for (uint chunk = 0; chunk < (STREAMED ? p.chunks : 1); chunk++)
#define EACH_VALUE [[unroll]] for (uint i = 0; i < VALUES; i++)

Seat seat;
ivec4 starts;

// Teams past the last line repeat it, since they must reach the barriers, and write nothing.
void find_line() {
  seat = find_seat(p.team, p.width);
  const uint line = min(seat.team, p.count - 1);
  starts = p.line_steps * int(line);
  if (p.has_table != 0)
    starts = locate(p.table, line);
}

uint position_of(const uint chunk, const uint item) { return ((chunk * ITEMS + item) * p.team + seat.member) * LANES; }
bool exists(const uint chunk, const uint i) { return position_of(chunk, i / LANES) < p.line_length; }

// A load behind a branch would be waited for at once, so those past the end repeat the last run.
void read_line(const uvec2 address, const int step, const uint format, const uint chunk, out Real values[VALUES]) {
  const uint size = size_of(format);
  EACH_ITEM {
    const int at = int(min(position_of(chunk, item), p.line_length - LANES));
    Bits lanes[LANES];
    load_lanes(advance(address, LANES > 1 ? at : at * step, size), size, LANES, lanes);
    EACH_LANE values[item * LANES + lane] = widen(lanes[lane], format);
  }
}

void read_source(const uint chunk, out Real values[VALUES]) {
  read_line(advance(uvec2(p.source), starts.x, SIZE), p.steps.x, FORMAT, chunk, values);
}

void read_grad(const uint chunk, out Real values[VALUES]) {
  read_line(advance(uvec2(p.grad), starts.y, SIZE), p.steps.y, FORMAT, chunk, values);
}

void write_target(const uint chunk, const Real values[VALUES]) {
  const uvec2 address = advance(uvec2(p.target), starts.z, SIZE);
  EACH_ITEM {
    const int at = int(position_of(chunk, item));
    Bits lanes[LANES];
    EACH_LANE lanes[lane] = narrow(values[item * LANES + lane], FORMAT);
    if (at < p.line_length && seat.team < p.count)
      store_lanes(advance(address, LANES > 1 ? at : at * p.steps.z, SIZE), SIZE, LANES, lanes);
  }
}

// Two halves take turns, so that a step needs one barrier.
shared Pair posted[2 * WORKGROUP];
uint turn = 0;

Pair joined(const Pair a, const Pair b, const bool largest) { return largest ? max(a, b) : a + b; }

// The sum or the largest of the team's values. Each step joins four, and gives every member the same bits.
Pair over_team(Pair value, const bool largest) {
  const uint own = gl_LocalInvocationID.x, end = p.team * p.width;
  for (uint reach = p.width; reach < end; reach *= 4) {
    turn ^= WORKGROUP;
    posted[turn + own] = value;
    barrier();
    value = joined(value, posted[turn + (own ^ reach)], largest);
    if (2 * reach < end)
      value = joined(value, joined(posted[turn + (own ^ 2 * reach)], posted[turn + (own ^ 3 * reach)], largest), largest);
  }
  return value;
}

#endif
