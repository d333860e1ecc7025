#version 460
// Moves a generator's counter past the blocks that a draw has used. One invocation does it, in a
// launch of its own, because every workgroup of the draw must have read the old counter.

#extension GL_GOOGLE_include_directive : require
#include "random/philox.glsl"

layout(local_size_x = 1) in;

layout(push_constant) uniform Push {
  Target state;
  uint blocks;
} p;

void main() { store(p.state, 0, 16, counted_on(load(p.state, 0, 16), p.blocks)); }
