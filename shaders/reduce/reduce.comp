#version 460
// Reduces lines of an expression's values, in a fixed order. A line is cut into chunks, and a team of
// invocations takes one: they read it by turns, LANES elements at a time, and then merge their states
// in a tree. The lanes lie along the line or, with ACROSS, in neighbouring lines. Each chunk gives one
// result, so lines of several chunks take another launch on those.
// features: int64 float64

#extension GL_GOOGLE_include_directive : require
#include "lib/expression.glsl"
#include "lib/indexing.glsl"
#include "reduce/states.glsl"
#include "reduce/teams.glsl"

layout(constant_id = 0) const uint LANES = 1;
// The reads that an invocation has in flight.
layout(constant_id = 1) const uint BATCH = 1;
layout(constant_id = 2) const bool ACROSS = false;
layout(constant_id = 3) const uint INPUTS = 0;
// The register with the expression's value.
layout(constant_id = 4) const uint RESULT = 0;
// Sizes in bytes of a state's value and of an output.
layout(constant_id = 5) const uint SIZE = 4;
layout(constant_id = 6) const uint TARGET_SIZE = 4;
// States have tags; input 1 brings them from an earlier launch; they are written for a later one.
layout(constant_id = 7) const bool TAGGED = false;
layout(constant_id = 8) const bool READS_TAGS = false;
layout(constant_id = 9) const bool WRITES_TAGS = false;
// Values go through `center` with their line's first, and are tagged 1 in place of their position.
layout(constant_id = 10) const bool CENTERED = false;
// The inputs and the kept axes are in the table; and so are the reduced axes.
layout(constant_id = 11) const bool SPILLED = false;
layout(constant_id = 12) const bool NESTED = false;

#include "lib/lanes.glsl"

const uint GROUPS = MAX_INPUTS / 4;
// The positions in a line that one read covers, and the lines that it does.
const uint RUN = ACROSS ? 1 : LANES, LINES = ACROSS ? LANES : 1;

// A scalar input is its own "address". The steps are those of the innermost kept and reduced axis.
struct Input {
  Source address;
  int line_step, step;
};

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Table {
  Input inputs[MAX_INPUTS];
  Axes kept[GROUPS], reduced[GROUPS];
};

// Outputs lie by chunk, then by line. A column is LINES lines.
layout(push_constant) uniform Push {
  Bits identity, argument;
  Input inputs[2];
  Table table;
  Target target, tag_target;
  Divisor columns;
  uint count, line_length, span;
  uint team, width;
} p;

#define EACH_LINE [[unroll]] for (uint line = 0; line < LINES; line++)
#define EACH_READ [[unroll]] for (uint read = 0; read < BATCH; read++) if (read < reads)
#define EACH_WORD [[unroll]] for (uint word = 0; word < WORDS; word++)
#define EACH_GROUP(M) M(0) M(1) M(2)

#define READER(name) \
  void name(const uvec2 address, const int offset, const int step, const uint size, const uint valid, \
            out Bits lanes[LANES])
READER(read_wide) { load_lanes(advance(address, offset, size), size, valid, lanes); }
READER(read_strided) { EACH_LANE lanes[lane] = load(address, offset + int(min(lane, valid - 1)) * step, size); }
READER(read_repeated) {
  const Bits bits = load(address, offset, size);
  EACH_LANE lanes[lane] = bits;
}
READER(read_scalar) { EACH_LANE lanes[lane] = Bits(address, 0, 0); }

#define INPUT_HOOK(k) READER(read##k) {}
EACH_INPUT(INPUT_HOOK)
EXPORT(center) { return a; }
MERGE(merge) { return a; }
// From the last state to the result. Each gets the value so far, `argument` and the tag.
#define EACH_FINISH(M) M(0) M(1) M(2)
#define FINISH_HOOK(i) EXPORT(finish##i) { return a; }
EACH_FINISH(FINISH_HOOK)

uvec2 addresses[MAX_INPUTS];
ivec4 starts[GROUPS], steps[GROUPS], line_steps[GROUPS];

#define FETCH_FROM(place, k) \
  { \
    addresses[k] = uvec2(place.address); \
    steps[k / 4][k % 4] = place.step; \
    line_steps[k / 4][k % 4] = place.line_step; \
  }
#define FETCH(k) \
  if (k < INPUTS) { \
    if (SPILLED) FETCH_FROM(p.table.inputs[k], k) else FETCH_FROM(p.inputs[k % 2], k) \
  }
#define START(g) if (4 * g < INPUTS) starts[g] = SPILLED ? locate(p.table.kept[g], line) : line_steps[g] * int(line);

void find_inputs(const uint line) {
  [[unroll]] for (uint g = 0; g < GROUPS; g++)
    steps[g] = line_steps[g] = ivec4(0);
  EACH_INPUT(FETCH)
  EACH_GROUP(START)
}

State fresh[BATCH][LANES];

#define LOCATE(g) \
  if (4 * g < INPUTS) offsets[read][g] = starts[g] + (NESTED ? locate(p.table.reduced[g], at) : steps[g] * int(at));
#define READ(k) \
  Bits input##k[BATCH][LANES]; \
  if (k < INPUTS) \
    EACH_READ read##k(addresses[k], offsets[read][k / 4][k % 4], \
                      ACROSS ? line_steps[k / 4][k % 4] : steps[k / 4][k % 4], SIZE##k, valid, input##k[read]);
#define FEED(k) if (k < INPUTS) registers[k] = input##k[read][lane];

// Fills `fresh` with a state for each element of `reads` reads that lie `stride` positions apart.
void gather(const uint position, const uint stride, const uint reads, const uint valid) {
  ivec4 offsets[BATCH][GROUPS];
  EACH_READ {
    const uint at = position + read * stride;
    EACH_GROUP(LOCATE)
  }
  EACH_INPUT(READ)
  EACH_READ EACH_LANE {
    EACH_INPUT(FEED)
    evaluate();
    const uint tag = READS_TAGS ? registers[1].x : CENTERED ? 1 : position + read * stride + lane % RUN;
    fresh[read][lane] = State(registers[RESULT], tag);
  }
}

State states[LANES];
Bits origins[LINES];

// A batch is merged in itself first, which keeps sums shallow, and the counts of moments constant.
void absorb(const uint position, const uint stride, const uint reads, const uint valid) {
  gather(position, stride, reads, valid);
  EACH_LANE {
    State batch;
    EACH_READ {
      State next = fresh[read][lane];
      if (CENTERED)
        next.value = center(next.value, origins[lane % LINES], Bits(0));
      batch = read == 0 ? next : merge(batch, next, !READS_TAGS);
    }
    if (lane < valid)
      states[lane] = merge(states[lane], batch, !READS_TAGS);
  }
}

void run_through(uint position, const uint end) {
  const uint stride = p.team * RUN;
  if (CENTERED) {
    gather(0, 0, 1, LINES);
    EACH_LINE origins[line] = fresh[0][line].value;
  }
  if (BATCH > 1)
    [[dont_unroll]] for (; position + (BATCH - 1) * stride + RUN <= end; position += BATCH * stride)
      absorb(position, stride, BATCH, LANES);
  [[dont_unroll]] for (; position < end; position += stride)
    absorb(position, stride, 1, RUN == 1 ? LANES : min(LANES, end - position));
}

const uint WORDS = (SIZE + 3) / 4;
shared uint posted[WORKGROUP * (WORDS + (TAGGED ? 1 : 0))];

// The team's state, in its first member. In each step, the upper half posts and the lower one merges.
State merge_team(State state, const uint member) {
  const uint own = gl_LocalInvocationID.x;
  for (uint reach = p.team / 2; reach > 0; reach /= 2) {
    if (member >= reach && member < 2 * reach) {
      EACH_WORD posted[word * WORKGROUP + own] = state.value[word];
      if (TAGGED)
        posted[WORDS * WORKGROUP + own] = state.tag;
    }
    barrier();
    if (member < reach) {
      State other = State(Bits(0), 0);
      EACH_WORD other.value[word] = posted[word * WORKGROUP + own + reach * p.width];
      if (TAGGED)
        other.tag = posted[WORDS * WORKGROUP + own + reach * p.width];
      state = merge(state, other, false);
    }
  }
  return state;
}

#define FINISH(i) value = finish##i(value, p.argument, Bits(states[line].tag, 0, 0, 0));
#define WRITE(pointer, size, lanes) \
  if (ACROSS) store_lanes(advance(uvec2(pointer), int(unit * LANES), size), size, LANES, lanes); \
  else store(pointer, unit, size, lanes[0]);

void write_results(const uint unit) {
  Bits values[LANES], tags[LANES];
  EACH_LINE {
    Bits value = states[line].value;
    EACH_FINISH(FINISH)
    values[line] = value;
    tags[line] = Bits(states[line].tag, 0, 0, 0);
  }
  WRITE(p.target, TARGET_SIZE, values)
  if (WRITES_TAGS) {
    WRITE(p.tag_target, 4, tags)
  }
}

void main() {
  const Seat seat = find_seat(p.team, p.width);
  EACH_LANE states[lane] = State(p.identity, 0);
  if (seat.team < p.count && p.line_length > 0) {
    uint chunk = seat.team;
    find_inputs(peel(chunk, Divisor(p.columns.size, p.columns.multiplier, p.columns.shift)) * LINES);
    run_through(chunk * p.span + seat.member * RUN, min((chunk + 1) * p.span, p.line_length));
  }
  [[unroll]] for (uint lane = 1; lane < RUN; lane++)
    states[0] = merge(states[0], states[lane], false);
  if (p.team > 1)
    EACH_LINE {
      if (line > 0)
        barrier();
      states[line] = merge_team(states[line], seat.member);
    }
  if (seat.team < p.count && seat.member == 0)
    write_results(seat.team);
}
