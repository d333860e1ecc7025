// Wide loads and stores of LANES neighbouring elements. Define the constant LANES first.
// A run is at most 64 bytes, and its address is a multiple of its size or of 16.
#ifndef LANES_GLSL
#define LANES_GLSL

#include "lib/storage.glsl"

// Lanes from `valid` on hold junk. What is read for them lies in the same aligned 16 bytes as a valid
// lane, and so inside the allocation.
void load_lanes(const uvec2 address, const uint size, const uint valid, out Bits lanes[LANES]) {
  const uint width = min(LANES * size, 16), per_load = width / size;
  uvec4 wide = uvec4(0);
  EACH_LANE {
    if (lane == 0)
      wide = load_at(address, width);
    else if (lane % per_load == 0 && lane < valid)
      wide = Bytes16(address).v[lane / per_load];
    lanes[lane] = extract_lane(wide, lane % per_load, size);
  }
}

// Writes the first `valid` lanes, and no other byte.
void store_lanes(const uvec2 address, const uint size, const uint valid, const Bits lanes[LANES]) {
  const uint width = min(LANES * size, 16), per_store = width / size;
  if (valid == LANES) {
    uvec4 wide = uvec4(0);
    EACH_LANE {
      wide = insert_lane(lane % per_store == 0 ? uvec4(0) : wide, lane % per_store, size, lanes[lane]);
      if (lane % per_store == per_store - 1)
        store_at(advance(address, int(lane / per_store), width), width, wide);
    }
  } else {
    [[unroll]] for (uint lane = 0; lane < LANES - 1; lane++)
      if (lane < valid)
        store(address, lane, size, lanes[lane]);
  }
}

#endif
