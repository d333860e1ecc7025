#version 460
// One binary erosion of packed bits, or with `invert` all ones, one dilation. An invocation makes one word.
// The structure comes as spans of up to 32 taps in a row, and a span costs the logarithm of its length.

#extension GL_GOOGLE_include_directive : require
#include "filters/bits.glsl"
#include "window/geometry.glsl"

// The axes before the rows' own.
layout(constant_id = 0) const uint RANK = 1;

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

void main() {
  const uint index = INVOCATION_INDEX;
  if (index >= p.count)
    return;
  uint rest = index, coordinates[RANK], sizes[RANK];
  const uint word = peel(rest, p.words);
  UNROLLED(axis, RANK) {
    sizes[axis] = p.sizes.size[axis].size;
    coordinates[axis] = peel(rest, Divisor(sizes[axis], p.sizes.size[axis].multiplier, p.sizes.size[axis].shift));
  }

  uint kept = p.resume != 0 ? p.result.words[index] ^ p.invert : ~0u;
  for (uint at = 0; at < p.span_count * (3 + RANK); at += 3 + RANK) {
    const uint source = index + p.spans.field[at], taps = p.spans.field[at + 2];
    const int column = p.spans.field[at + 1];
    uint words = p.words.size;
    UNROLLED(axis, RANK) words = coordinates[axis] + p.spans.field[at + 3 + axis] < sizes[axis] ? words : 0;
    uvec3 near = uvec3(p.border);
    UNROLLED(k, 3) if (word + (column >> 5) + k < words) near[k] = p.x.words[source + k];
    near ^= p.invert;
    uint low = bits_at(near.x, near.y, column & 31), high = bits_at(near.y, near.z, column & 31);
    for (uint covered = 1; covered < taps; covered *= 2) {
      const uint shift = min(covered, taps - covered);
      low &= bits_at(low, high, shift);
      high &= high >> shift;
    }
    kept &= low;
  }
  kept ^= p.invert;
  if (p.masked != 0)
    kept = kept & p.mask.words[index] | p.x.words[index] & ~p.mask.words[index];
  p.result.words[index] = with_border(kept, p.width - 32 * word, p.border);
}
