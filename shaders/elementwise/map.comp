#version 460
// Evaluates an expression at every element of arrays of one shape and any strides. An invocation
// takes LANES neighbours in C order. The linker gives each operand a reader or a writer below.
// features: int64 float64

#extension GL_GOOGLE_include_directive : require
#include "lib/expression.glsl"
#include "lib/indexing.glsl"
#include "lib/workgroup.glsl"

layout(constant_id = 0) const uint LANES = 4;
layout(constant_id = 1) const uint INPUTS = 0;
layout(constant_id = 2) const uint OUTPUTS = 1;
// An invocation's lanes never cross the end of the innermost axis.
layout(constant_id = 3) const bool WHOLE_ROWS = false;
// The operands or their axes are too many for the push constants, and are all in the table.
layout(constant_id = 4) const bool SPILLED = false;
// The number of axes, or 0 if the table gives it.
layout(constant_id = 5) const uint RANK = 0;

#include "lib/lanes.glsl"

const uint MAX_OUTPUTS = 4, MAX_RANK = 3, GROUPS = (MAX_OUTPUTS + MAX_INPUTS) / 4;

// Axes go from the innermost out. Strides list the outputs, then the inputs, in groups of four.
struct TableAxis {
  ivec4 strides[GROUPS];
  Divisor size;
};

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Table {
  Source inputs[MAX_INPUTS];
  Target outputs[MAX_OUTPUTS];
  uint rank;
  TableAxis axis[];
};

// A scalar input is its own "address".
layout(push_constant) uniform Push {
  ivec4 strides[MAX_RANK];
  Divisor sizes[MAX_RANK - 1];
  Source inputs[4]; // there are no strides for the last
  Target outputs[1];
  Table table;
  uint count;
} p;

uint first, valid;
ivec4 offsets[GROUPS][LANES];

uvec2 input_address(const uint k) {
  if (SPILLED)
    return uvec2(p.table.inputs[k]);
  return uvec2(p.inputs[min(k, 3)]);
}

uvec2 output_address(const uint k) {
  if (SPILLED)
    return uvec2(p.table.outputs[k]);
  return uvec2(p.outputs[0]);
}

Divisor size_of(const uint axis) {
  if (SPILLED)
    return Divisor(p.table.axis[axis].size.size, p.table.axis[axis].size.multiplier, p.table.axis[axis].size.shift);
  return axis == 0 ? Divisor(p.sizes[0].size, p.sizes[0].multiplier, p.sizes[0].shift)
                   : Divisor(p.sizes[1].size, p.sizes[1].multiplier, p.sizes[1].shift);
}

ivec4 strides_of(const uint axis, const uint group) {
  if (SPILLED)
    return p.table.axis[axis].strides[group];
  return axis == 0 ? p.strides[0] : axis == 1 ? p.strides[1] : p.strides[2];
}

#define EACH_GROUP [[unroll]] for (uint group = 0; group < GROUPS; group++) if (4 * group < OUTPUTS + INPUTS)

#define EACH_BETWEEN EACH_LANE if (lane >= begin && lane < end)

// Sets the offsets of some lanes. An axis is read once for them all, since drivers keep repeated loads.
void locate_between(const uint begin, const uint end) {
  const uint outermost = (RANK == 0 ? p.table.rank : RANK) - 1;
  uint rest[LANES];
  EACH_BETWEEN rest[lane] = first + min(lane, valid - 1);
  EACH_GROUP EACH_BETWEEN offsets[group][lane] = ivec4(0);
  for (uint axis = 0; axis < outermost; axis++) {
    const Divisor size = size_of(axis);
    int coordinates[LANES];
    EACH_BETWEEN coordinates[lane] = int(peel(rest[lane], size));
    EACH_GROUP {
      const ivec4 strides = strides_of(axis, group);
      EACH_BETWEEN offsets[group][lane] += strides * coordinates[lane];
    }
  }
  EACH_GROUP {
    const ivec4 strides = strides_of(outermost, group);
    EACH_BETWEEN offsets[group][lane] += strides * int(rest[lane]);
  }
}

// Lanes past the end repeat the last element's offsets.
void locate_lanes() {
  if (RANK == 0) {
    locate_between(0, LANES);
    return;
  }
  locate_between(0, 1);
  uint row = first;
  if (WHOLE_ROWS || peel(row, size_of(0)) + LANES <= size_of(0).size) {
    EACH_GROUP {
      const ivec4 strides = strides_of(0, group);
      [[unroll]] for (uint lane = 1; lane < LANES; lane++)
        offsets[group][lane] = offsets[group][0] + strides * int(RANK == 1 ? min(lane, valid - 1) : lane);
    }
  } else {
    locate_between(1, LANES);
  }
}

int offset_of(const uint operand, const uint lane) { return offsets[operand / 4][lane][operand % 4]; }

#define READER(name) void name(const uvec2 address, const uint operand, const uint size, out Bits lanes[LANES])
#define WRITER(name) void name(const uvec2 address, const uint operand, const uint size, const Bits lanes[LANES])

// Contiguous and aligned.
READER(read_flat) { load_lanes(advance(address, int(first), size), size, valid, lanes); }
WRITER(write_flat) { store_lanes(advance(address, int(first), size), size, valid, lanes); }

// Each row is contiguous and aligned.
READER(read_rows) { load_lanes(advance(address, offset_of(operand, 0), size), size, valid, lanes); }
WRITER(write_rows) { store_lanes(advance(address, offset_of(operand, 0), size), size, valid, lanes); }

// Any strides.
READER(read_strided) { EACH_LANE lanes[lane] = load(address, offset_of(operand, lane), size); }
WRITER(write_strided) { EACH_LANE if (lane < valid) store(address, offset_of(operand, lane), size, lanes[lane]); }

// Broadcast along the row.
READER(read_repeated) {
  const Bits bits = load(address, offset_of(operand, 0), size);
  EACH_LANE lanes[lane] = bits;
}

READER(read_scalar) { EACH_LANE lanes[lane] = Bits(address, 0, 0); }

#define EACH_OUTPUT(M) M(0) M(1) M(2) M(3)
#define INPUT_HOOK(k) READER(read##k) {}
#define OUTPUT_HOOK(k) \
  layout(constant_id = 8 + k) const uint OUTPUT_SIZE##k = 0; \
  layout(constant_id = 12 + k) const uint RESULT##k = 0; \
  WRITER(write##k) {}
EACH_INPUT(INPUT_HOOK)
EACH_OUTPUT(OUTPUT_HOOK)

#define READ(k) Bits input##k[LANES]; if (k < INPUTS) read##k(input_address(k), OUTPUTS + k, SIZE##k, input##k);
#define FEED(k) if (k < INPUTS) registers[k] = input##k[lane];
#define DECLARE(k) Bits output##k[LANES];
#define COLLECT(k) if (k < OUTPUTS) output##k[lane] = registers[RESULT##k];
#define WRITE(k) if (k < OUTPUTS) write##k(output_address(k), k, OUTPUT_SIZE##k, output##k);

void main() {
  first = INVOCATION_INDEX * LANES;
  if (first >= p.count)
    return;
  valid = min(LANES, p.count - first);
  locate_lanes();
  EACH_INPUT(READ)
  EACH_OUTPUT(DECLARE)
  EACH_LANE {
    EACH_INPUT(FEED)
    evaluate();
    EACH_OUTPUT(COLLECT)
  }
  EACH_OUTPUT(WRITE)
}
