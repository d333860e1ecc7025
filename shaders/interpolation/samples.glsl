// The operands of the kernels that sample a spline, and which samples an invocation takes.
// _kernels/interpolation/launches.py fills them.
//
// Neighbouring invocations take a sample's channels, and then a small tile of the last two axes, so that they read
// nearby cells at any angle. Each takes a run of ITEMS samples, a tile apart, along one of the last three.
#ifndef INTERPOLATION_SAMPLES_GLSL
#define INTERPOLATION_SAMPLES_GLSL

#include "interpolation/fixed.glsl"
#include "lib/indexing.glsl"
#include "lib/workgroup.glsl"
#include "window/boundary.glsl"
#include "window/elements.glsl"

// The axes of the cells and of the samples, less those along which planes are only repeated.
layout(constant_id = 0) const uint RANK = 1;
layout(constant_id = 1) const uint SAMPLE_RANK = 1;
layout(constant_id = 2) const uint ORDER = 1;
layout(constant_id = 3) const uint ITEMS = 1;
// The bytes in a coordinate, or 0 if an affine map gives the positions.
layout(constant_id = 4) const uint COORDINATE_SIZE = 0;
// The run's axis, counted from the last, which is 1.
layout(constant_id = 15) const uint RUN_DEPTH = 1;
const uint RUN_AXIS = SAMPLE_RANK - RUN_DEPTH;
const bool AFFINE = COORDINATE_SIZE == 0;
const uint TAPS = ORDER + 1;

// The numbers of the sums.
#ifdef F64
#define Real double
#define decode_real decode_float64
#define encode_real encode_float64
const uint REAL_SIZE = 8;
#else
#define Real float
#define decode_real decode_float32
#define encode_real encode_float32
const uint REAL_SIZE = 4;
#endif

struct Dimension {
  // Of the cells.
  uint size;
  int stride;
  // Of the samples, before their last two axes.
  Divisor runs;
  uint samples, sample_stride;
};

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Details {
  // The strides of the cells and the samples along the other axes.
  Axes batches;
  // The boundary modes for a position and for a tap, and the cells that were put before the first.
  uint folding, extension, padding;
  // The part of the taps for this launch, or the length of a table of them.
  uint first, count;
  uint slope_axis;
  // Of an axis, a row and a column.
  int coordinate_strides[3];
  // The range of an integer result.
  float lowest, highest;
  // The inverse of the gain.
  float shrink;
  Dimension axis[];
};

layout(push_constant) uniform Push {
  Source source;
  Target target;
  // An affine map or coordinates, and what fix_map.comp makes of the first.
  Entries positions;
  Source fixed_map;
  Details details;
#ifdef SPREAD
  Target keys;
#else
  // The sums of earlier launches, or a table of taps.
  Source extra;
#endif
  uvec2 cval;
  Divisor channels, tiles_across, tiles_down;
  uint columns, rows, planes, column_stride, row_stride;
  int channel_stride;
  // The base-2 logarithms of a tile's width and height, in 16 bits each.
  uint tile;
  float gain;
} p;

// The sample's index on each axis, its offset, and the offset of its plane of cells.
uint at[SAMPLE_RANK];
uint sample_offset;
int plane_offset;

// From one sample of a run to the next, in indices and in elements; and the index at which runs end.
uint run_step() { return RUN_DEPTH == 3 ? 1 : 1u << (RUN_DEPTH == 2 ? p.tile >> 16 : p.tile & 0xffffu); }
uint run_stride() {
  if (RUN_DEPTH == 3)
    return p.details.axis[RUN_AXIS].sample_stride;
  return run_step() * (RUN_DEPTH == 2 ? p.row_stride : p.column_stride);
}
uint run_limit() { return RUN_DEPTH == 3 ? p.details.axis[RUN_AXIS].samples : RUN_DEPTH == 2 ? p.rows : p.columns; }

// Goes to this invocation's first sample, if it has one.
bool find_run() {
  uint rest = INVOCATION_INDEX;
  const uint channel = peel(rest, DIVISOR(p.channels)), width_bits = p.tile & 0xffffu, height_bits = p.tile >> 16;
  uint column = rest & (1u << width_bits) - 1, row = rest >> width_bits & (1u << height_bits) - 1;
  rest >>= width_bits + height_bits;
  column += peel(rest, DIVISOR(p.tiles_across)) * (RUN_DEPTH == 1 ? ITEMS : 1) << width_bits;
  row += peel(rest, DIVISOR(p.tiles_down)) * (RUN_DEPTH == 2 ? ITEMS : 1) << height_bits;
  if (column >= p.columns || row >= p.rows || rest >= p.planes)
    return false;
  at[SAMPLE_RANK > 1 ? SAMPLE_RANK - 2 : 0] = row;
  at[SAMPLE_RANK - 1] = column;
  sample_offset = channel + column * p.column_stride + row * p.row_stride;
  plane_offset = int(channel) * p.channel_stride;
  [[unroll]] for (int axis = int(SAMPLE_RANK) - 3; axis >= 0; axis--) {
    at[axis] = peel(rest, DIVISOR(p.details.axis[axis].runs)) * (axis == RUN_AXIS ? ITEMS : 1);
    sample_offset += at[axis] * p.details.axis[axis].sample_stride;
  }
  if (rest != 0) {
    const ivec4 offsets = locate(p.details.batches, rest);
    plane_offset += offsets.x;
    sample_offset += offsets.y;
  }
  return true;
}

#endif
