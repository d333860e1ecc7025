// What the direct kernels share: a block of neighbouring windows, and the patch of the source under some
// of their taps, which is loaded once for all of them. Define the constant LANES first: the neighbouring
// channels that are loaded at once. The push constants `p` must have `Images images; Source source`.
#ifndef CONVOLUTION_BLOCKS_GLSL
#define CONVOLUTION_BLOCKS_GLSL

const uint WORKGROUP = 128;
layout(local_size_x = WORKGROUP) in;

layout(constant_id = 3) const bool CHANNELS_LAST = false;
// The windows of a block on the two inner axes. There is one along an axis whose dilation is not 1 or -1.
layout(constant_id = 4) const uint BLOCK0 = 1;
layout(constant_id = 5) const uint BLOCK1 = 1;
// The taps that a patch serves on those axes: 1, or all of a phase's.
layout(constant_id = 6) const uint CHUNK0 = 1;
layout(constant_id = 7) const uint CHUNK1 = 1;

const uint PATCH0 = (BLOCK0 - 1) * STRIDE0 + CHUNK0, PATCH1 = (BLOCK1 - 1) * STRIDE1 + CHUNK1;
const uint CHUNKS0 = PHASE_TAPS0 / CHUNK0, CHUNKS1 = PHASE_TAPS1 / CHUNK1, CHUNKS = CHUNKS0 * CHUNKS1 * PHASE_TAPS2;

#define EACH_OF(name, across, down) \
  [[unroll]] for (uint name##_y = 0; name##_y < down; name##_y++) \
    [[unroll]] for (uint name##_x = 0; name##_x < across; name##_x++)
#define EACH_WINDOW EACH_OF(window, BLOCK0, BLOCK1)
#define EACH_TAP EACH_OF(tap, CHUNK0, CHUNK1)

Quad values[PATCH0 * PATCH1];

uvec3 first_tap_of(const uint chunk) { return uvec3(chunk % CHUNKS0, chunk / CHUNKS0 % CHUNKS1, chunk / (CHUNKS0 * CHUNKS1)); }

Quad load_quad(const uvec2 address, const uint index, const uint run) {
  return widen_run(load_nth(address, index / run, run * SOURCE_SIZE), run, SOURCE_SIZE);
}

bvec3 backwards() { return lessThan(ivec3(DILATION), ivec3(0)); }

// Loads the patch, in the channel at `start`, for the block and the chunk that begin at `window` and `tap`.
void load_patch(const uint start, const Phase phase, const uvec3 window, const uvec3 tap) {
  const uvec3 lowest_tap = tap + mix(uvec3(0), uvec3(CHUNK0 - 1, CHUNK1 - 1, 0), backwards());
  const uvec3 corner = phase.origin + window * STRIDE + lowest_tap * DILATION, spacing = abs(ivec3(DILATION));
  EACH_OF(cell, PATCH0, PATCH1) {
    // A load behind a branch of its own is waited for at once, so padding loads a cell at the edge.
    const uvec3 wanted = corner + uvec3(cell_x, cell_y, 0) * spacing, taken = min(wanted, p.images.size - 1);
    const Quad value = load_quad(uvec2(p.source), start + weighted_sum(taken, p.images.strides), LANES);
    const bvec3 outside = bvec3(wanted.x != taken.x, RANK > 1 && wanted.y != taken.y, RANK > 2 && wanted.z != taken.z);
    values[cell_y * PATCH0 + cell_x] = any(outside) ? Quad(0) : value;
  }
}

// What lies under a tap of the chunk in a window of the block.
Quad value_at(const uvec2 window, const uvec2 tap) {
  const uvec2 cell = window * STRIDE.xy + mix(tap, uvec2(CHUNK0 - 1, CHUNK1 - 1) - tap, backwards().xy);
  return values[cell.y * PATCH0 + cell.x];
}

#endif
