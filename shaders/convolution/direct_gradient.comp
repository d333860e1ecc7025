#version 460
// The gradient of the weights of a convolution whose groups are too thin for tiles. An invocation is one
// member of a team, and sums every `members`-th block for LANES outputs, one channel and one chunk of taps.
// The target has each member's sums: [members, taps, channels, outputs] with CHANNELS_LAST, and else
// [taps, channels, outputs, members].
// variants: f32 float64+f64

#extension GL_GOOGLE_include_directive : require
#include "convolution/images.glsl"
#include "matmul/numbers.glsl"

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Sizes {
  uvec3 origin;
  uint all_blocks;
  Divisor members, channels, outputs; // the last two of a group
  Divisor runs; // of LANES outputs
  Divisor blocks[3];
};

layout(push_constant) uniform Push {
  Images images, windows; // the source's and the gradient's
  Source source, gradient;
  Sizes sizes;
  Target target;
  uint count; // of invocations
} p;

layout(constant_id = 24) const uint LANES = 1;
#include "convolution/blocks.glsl"

void main() {
  uint chunk = INVOCATION_INDEX, member;
  if (chunk >= p.count)
    return;
  const Divisor members = DIVISOR(p.sizes.members), runs = DIVISOR(p.sizes.runs), channels = DIVISOR(p.sizes.channels);
  if (!CHANNELS_LAST)
    member = peel(chunk, members);
  const uint produced = peel(chunk, runs) * LANES, channel = peel(chunk, channels);
  if (CHANNELS_LAST)
    member = peel(chunk, members);
  const Phase phase = phase_at(uvec3(0), p.sizes.origin);
  const uvec3 first_tap = CHUNKS > 1 ? first_tap_of(chunk) : uvec3(0);
  const uint start = (quotient(produced, DIVISOR(p.sizes.outputs)) * channels.size + channel) * p.images.channel_stride;

  Quad sums[CHUNK0 * CHUNK1];
  EACH_TAP sums[tap_y * CHUNK0 + tap_x] = Quad(0);
  [[dont_unroll]] for (uint block = member; block < p.sizes.all_blocks; block += members.size) {
    uint image = block;
    uvec3 first_window = uvec3(0);
    EACH_AXIS first_window[axis] = peel(image, DIVISOR(p.sizes.blocks[axis])) * uvec3(BLOCK0, BLOCK1, 1)[axis];
    load_patch(image * p.images.image_stride + start, phase, first_window, first_tap);
    const uint gradient_start = image * p.windows.image_stride + produced * p.windows.channel_stride;
    EACH_WINDOW {
      const uvec3 wanted = first_window + uvec3(window_x, window_y, 0), taken = min(wanted, p.windows.size - 1);
      const Quad gradient = load_quad(uvec2(p.gradient), gradient_start + weighted_sum(taken, p.windows.strides), LANES);
      const bool exists = (window_x == 0 || wanted.x == taken.x) && (window_y == 0 || wanted.y == taken.y);
      EACH_TAP {
        const uint at = tap_y * CHUNK0 + tap_x;
        const Quad sum = sums[at] + gradient * value_at(uvec2(window_x, window_y), uvec2(tap_x, tap_y));
        sums[at] = exists ? sum : sums[at];
      }
    }
  }

  const uint all_outputs = runs.size * LANES, weights = TAPS0 * TAPS1 * TAPS2 * channels.size * all_outputs;
  EACH_TAP {
    const uint weight = (tap_index(phase, first_tap + uvec3(tap_x, tap_y, 0)) * channels.size + channel) * all_outputs + produced;
    const uint index = CHANNELS_LAST ? member * weights + weight : weight * members.size + member;
    Bits bits = Bits(0);
    EACH_LANE
      bits = insert_lane(bits, lane, SUM_SIZE, encode_number(sums[tap_y * CHUNK0 + tap_x][lane]));
    store_nth(uvec2(p.target), index / LANES, LANES * SUM_SIZE, bits);
  }
}
