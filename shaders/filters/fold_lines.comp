#version 460
// Folds windows along the middle axis of a contiguous (image, line, channel) array, straight from memory.
// An invocation takes LANES channels of RUN windows. Invocations run over a band of channels, then down
// STRIP runs, which share cells through the cache, then over the bands.
// features: int64 float64

#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_spirv_intrinsics : require

layout(constant_id = 0) const uint WORKGROUP = 128;
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint LANES = 1;
layout(constant_id = 2) const uint STRIP = 1;
layout(constant_id = 4) const uint RUN = 4;

#include "filters/run.glsl"
#include "lib/indexing.glsl"
#include "window/boundary.glsl"

layout(push_constant) uniform Push {
  Source x;
  Target result;
  Taps taps;
  uvec2 fill;
  Slide line;
  Divisor band, bands, strips;
  uint groups, mode, images;
} p;

uint first_group, first_position;
bool interior;

void read_cell(const uint offset, out Bits cell[LANES]) {
  const uint position = interior ? first_position + offset : extend(p.mode, p.line.size, first_position + offset);
  const bool inside = interior || position < p.line.size;
  const uvec4 wide = load_nth(uvec2(p.x), first_group + (inside ? position : 0) * p.groups, LANES * SIZE);
  UNROLLED(lane, LANES) cell[lane] = inside ? convert(widen, extract_lane(wide, lane, SIZE)) : Bits(p.fill, 0, 0);
}

void fold(const bool all_inside) {
  uint entry = 1;
  interior = all_inside;
  fold_row(uvec2(p.taps), entry, p.line.taps);
}

void main() {
  uint index = INVOCATION_INDEX;
  uint group = peel(index, p.band);
  const uint down = index % STRIP;
  index /= STRIP;
  group += peel(index, p.bands) * p.band.size;
  const uint window = (peel(index, p.strips) * STRIP + down) * RUN, image = index;
  if (image >= p.images || group >= p.groups || window >= p.line.windows)
    return;

  first_group = image * p.line.size * p.groups + group;
  first_position = p.line.origin + window;
  begin_run();
  // The last block of taps is read whole.
  if (!OVERHANG && spans_inside(first_position, RUN + p.line.taps + BLOCK, p.line.size))
    fold(true);
  else
    fold(false);
  end_run();

  UNROLLED(w, RUN) {
    uvec4 wide = uvec4(0);
    UNROLLED(lane, LANES) wide = insert_lane(wide, lane, RESULT_SIZE, result_of(states[w][lane], p.line.taps));
    if (window + w < p.line.windows)
      store_nth(uvec2(p.result), (image * p.line.windows + window + w) * p.groups + group, LANES * RESULT_SIZE, wide);
  }
}
