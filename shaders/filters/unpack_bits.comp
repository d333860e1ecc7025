#version 460
// Unpacks rows of bits into bools. An invocation writes 16 of them, which may lie in several rows.

#extension GL_GOOGLE_include_directive : require
#include "filters/bits.glsl"

layout(push_constant) uniform Push {
  Source x;
  Target result;
  Divisor width;
  uint words, count;
} p;

void main() {
  const uint first = 16 * INVOCATION_INDEX;
  if (first >= p.count)
    return;
  const uint cells = min(p.count - first, 16);
  uint bits = 0;
  for (uint done = 0; done < cells;) {
    uint row = first + done;
    const uint column = peel(row, p.width), taken = min(min(cells - done, p.width.size - column), 32 - column % 32);
    bits = bitfieldInsert(bits, p.x.words[row * p.words + column / 32] >> column % 32, int(done), int(taken));
    done += taken;
  }
  if (cells == 16) {
    // The product spreads a nibble over four bytes.
    store_nth(uvec2(p.result), INVOCATION_INDEX, 16, (uvec4(bits) >> uvec4(0, 4, 8, 12) & 15) * 0x204081u & 0x01010101u);
  } else {
    for (uint i = 0; i < cells; i++)
      store_nth(uvec2(p.result), first + i, 1, Bits(bits >> i & 1, 0, 0, 0));
  }
}
