#version 460
// One binary erosion of packed bits, or with `invert` all ones, one dilation. An invocation makes RUN words.
// The structure comes as spans of up to 32 taps in a row, and a span costs the logarithm of its length.

#extension GL_GOOGLE_include_directive : require
#include "filters/bits.glsl"
#include "window/geometry.glsl"

// The axes before the rows' own.
layout(constant_id = 0) const uint RANK = 1;
// It divides a row's words.
layout(constant_id = 1) const uint RUN = 1;

// Innermost first.
layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Sizes { Divisor size[]; };
// For each span: its distance in words, its first column, its length, and its offset on each axis.
layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Spans { int field[]; };

// With `resume`, the result holds the work of earlier spans.
layout(push_constant) uniform Push {
  Source x, mask;
  Target result;
  Sizes sizes;
  Spans spans;
  Divisor words;
  uint width, count, span_count, border, invert, masked, resume;
} p;

#define load_run(pointer) load_nth(uvec2(pointer), INVOCATION_INDEX, 4 * RUN)

void main() {
  const uint index = RUN * INVOCATION_INDEX;
  if (index >= p.count)
    return;
  uint rest = index, coordinates[RANK], sizes[RANK];
  const uint word = peel(rest, p.words);
  UNROLLED(axis, RANK) {
    sizes[axis] = p.sizes.size[axis].size;
    coordinates[axis] = peel(rest, Divisor(sizes[axis], p.sizes.size[axis].multiplier, p.sizes.size[axis].shift));
  }

  uvec4 kept = p.resume != 0 ? load_run(p.result) ^ p.invert : uvec4(~0u);
  for (uint at = 0; at < p.span_count * (3 + RANK); at += 3 + RANK) {
    const uint source = index + p.spans.field[at], taps = p.spans.field[at + 2];
    const int column = p.spans.field[at + 1];
    uint words = p.words.size;
    UNROLLED(axis, RANK) words = coordinates[axis] + p.spans.field[at + 3 + axis] < sizes[axis] ? words : 0;
    uint near[RUN + 2];
    UNROLLED(k, RUN + 2) {
      near[k] = p.border;
      if (word + (column >> 5) + k < words)
        near[k] = p.x.words[source + k];
    }
    UNROLLED(k, RUN + 1) near[k] = bits_at(near[k], near[k + 1], column & 31) ^ p.invert;
    for (uint covered = 1; covered < taps; covered *= 2) {
      const uint shift = min(covered, taps - covered);
      UNROLLED(k, RUN) near[k] &= bits_at(near[k], near[k + 1], shift);
      near[RUN] &= near[RUN] >> shift;
    }
    UNROLLED(k, RUN) kept[k] &= near[k];
  }
  kept ^= p.invert;
  if (p.masked != 0) {
    const uvec4 mask = load_run(p.mask);
    kept = kept & mask | load_run(p.x) & ~mask;
  }
  UNROLLED(k, RUN) kept[k] = with_border(kept[k], cells_from(word + k, p.width), p.border);
  store_nth(uvec2(p.result), INVOCATION_INDEX, 4 * RUN, kept);
}
