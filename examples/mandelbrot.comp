#version 460
// Counts the steps that each point c takes to leave the Mandelbrot set: a loop whose length depends
// on the data, which array ops can only run to the end everywhere. One invocation takes one point.
#extension GL_GOOGLE_include_directive : require
#include "lib/prelude.glsl"

layout(local_size_x = 256) in;

layout(buffer_reference, std430) readonly buffer Points { vec2 v[]; };
layout(buffer_reference, std430) buffer Counts { int v[]; };

layout(push_constant) uniform Push {
  Points points;
  Counts steps;
  uint count;
  int limit;
  float radius;
} p;

void main() {
  const uint i = INVOCATION_INDEX;
  if (i >= p.count)
    return;
  const vec2 c = p.points.v[i];
  // `precise` forbids fused multiply-adds, so that every driver rounds as NumPy does.
  precise vec2 z = vec2(0);
  int steps = 0;
  for (; steps < p.limit; steps++) {
    precise float norm = z.x * z.x + z.y * z.y;
    if (norm > p.radius * p.radius)
      break;
    z = vec2(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
  }
  p.steps.v[i] = steps;
}
