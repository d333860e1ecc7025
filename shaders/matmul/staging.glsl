// The shape of a workgroup's tile, and how its invocations share the loads of each step along k.
// _kernels/matmul/tiles.py chooses these.
#ifndef STAGING_GLSL
#define STAGING_GLSL

layout(local_size_x_id = 0) in;
layout(constant_id = 0) const uint THREADS = 256;
layout(constant_id = 3) const uint TILE_ROWS = 64;
layout(constant_id = 4) const uint TILE_COLUMNS = 64;
layout(constant_id = 5) const uint TILE_DEPTH = 16;
// The range of k is a multiple of TILE_DEPTH, so that no step needs zeros.
layout(constant_id = 6) const bool WHOLE_STEPS = false;
// The elements in one load of an operand, and whether those, and neighbouring loads, follow k.
layout(constant_id = 7) const uint A_RUN = 1;
layout(constant_id = 8) const uint B_RUN = 1;
layout(constant_id = 9) const bool A_ALONG_K = true;
layout(constant_id = 10) const bool B_ALONG_K = false;
// The range of k may end within a run, whose other elements are in memory but must count as zeros.
layout(constant_id = 79) const bool CUT_RUNS = false;

// The line, and the k within the step, at which an invocation's i-th load starts. All sizes are powers
// of two. Where a small tile has fewer runs than there are invocations, some load the same one.
uvec2 place_of_load(const uint i, const uint lines, const uint run, const bool along_k) {
  const uint across = (along_k ? TILE_DEPTH : lines) / run, t = gl_LocalInvocationID.x % min(THREADS, lines * TILE_DEPTH / run);
  const uvec2 place = uvec2(t / across + i * THREADS / across, (t % across + i * THREADS % across) * run);
  return along_k ? place : place.yx;
}

// Of invocations that load the same run, the first stages it.
bool stages_loads(const uint lines, const uint run) {
  const uint runs = lines * TILE_DEPTH / run;
  return THREADS <= runs || gl_LocalInvocationID.x < runs;
}

// The k of a load that lies `ahead` into a step. A load behind a branch of its own is waited for at
// once, so one past `end` repeats an earlier run.
uint k_of_load(const uint step, const uint ahead, const uint end, const uint run, const bool along_k) {
  if (WHOLE_STEPS)
    return min(step, end - TILE_DEPTH) + ahead;
  const uint width = along_k ? run : 1;
  return min(step + ahead, CUT_RUNS ? (end - 1) / width * width : end - width);
}

#define EACH_LOAD(loads) [[unroll]] for (uint i = 0; i < loads; i++)

// The kernel defines this: any bits of what it will load to store a sum, which may lie outside the result.
uint touch(const uint row, const uint column);

// A load cannot pass a store, so an epilogue would wait for memory at every one. This first brings a whole
// tile's inputs to the cache, with all the loads in flight together. It gives the corner back, in a way
// that keeps the driver from dropping them: grids have no third dimension.
uvec2 after_touching(const uvec2 corner) {
  const uint spacing = 8, across = TILE_COLUMNS / spacing;
  uint seen = 0;
  [[unroll]] for (uint first = 0; first < TILE_ROWS * across; first += THREADS) {
    const uint n = first + gl_LocalInvocationID.x;
    seen |= touch(corner.x + n / across, corner.y + n % across * spacing);
  }
  return corner + (seen & gl_WorkGroupID.z);
}

#endif
