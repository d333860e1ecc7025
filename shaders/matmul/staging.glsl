// The shape of a workgroup's tile, and how its invocations share the loads of each step along k.
// _primitives/matmul/tiles.py chooses these.
#ifndef STAGING_GLSL
#define STAGING_GLSL

layout(local_size_x_id = 0) in;
layout(constant_id = 0) const uint THREADS = 256;
layout(constant_id = 3) const uint TILE_ROWS = 64;
layout(constant_id = 4) const uint TILE_COLUMNS = 64;
layout(constant_id = 5) const uint TILE_DEPTH = 16;
// With two copies of a step's operands in shared memory, a step needs one barrier.
layout(constant_id = 6) const uint STAGES = 2;
// The elements in one load of an operand, and whether those, and neighbouring loads, follow k.
layout(constant_id = 7) const uint A_RUN = 1;
layout(constant_id = 8) const uint B_RUN = 1;
layout(constant_id = 9) const bool A_ALONG_K = true;
layout(constant_id = 10) const bool B_ALONG_K = false;

// Whether an invocation makes its i-th load of a step. A small tile has fewer runs than invocations.
bool takes_load(const uint i, const uint lines, const uint run) {
  const uint runs = lines * TILE_DEPTH / run;
  return (i + 1) * THREADS <= runs || i * THREADS + gl_LocalInvocationID.x < runs;
}

// The line and the k within the step at which that load starts. All sizes are powers of two.
uvec2 place_of_load(const uint i, const uint lines, const uint run, const bool along_k) {
  const uint across = (along_k ? TILE_DEPTH : lines) / run, t = gl_LocalInvocationID.x;
  const uvec2 place = uvec2(t / across + i * THREADS / across, (t % across + i * THREADS % across) * run);
  return along_k ? place : place.yx;
}

#define EACH_LOAD(loads, lines, run) [[unroll]] for (uint i = 0; i < loads; i++) if (takes_load(i, lines, run))

#endif
