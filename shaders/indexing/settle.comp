#version 460
// Writes each key's last value, from the entries of buckets.glsl and from the claims of crowded tiles.
// A workgroup takes one bucket, and a TEAM of its invocations takes that bucket's segment of a tile.

#extension GL_GOOGLE_include_directive : require
#include "indexing/buckets.glsl"
#include "lib/storage.glsl"
#include "lib/workgroup.glsl"

layout(constant_id = 0) const uint SIZE = 4;
layout(constant_id = 1) const uint TEAM = 4;
// An invocation has LANES entries of each of ITEMS segments in flight.
const uint LANES = 2, ITEMS = 4, TEAMS = WORKGROUP / TEAM, OWNED = BUCKET / WORKGROUP;

layout(push_constant) uniform Push {
  Source entries, segments, claims, values;
  Target target;
  uint buckets, tiles;
  int row_step, key_step, key_shift;
} p;

// Twice the greatest claim so far; and 1 more if its value must be fetched, since another may be in `values`.
shared uint claims[BUCKET], values[BUCKET];

#define EACH_OWNED [[unroll]] for (uint nth = 0, key = me; nth < OWNED; nth++, key += WORKGROUP)

void take(const uint tile, const uvec2 entry) {
  const uint key = key_in_bucket(entry.x), claim = 2 * (tile * TILE + place_in_tile(entry.x) + 1);
  const uint before = atomicMax(claims[key], claim);
  if (before == 0)
    values[key] = entry.y;
  else
    atomicMax(claims[key], max(before, claim) | 1);
}

void take_segments(const uvec4 tiles, const uint bucket) {
  const uvec4 rows = min(tiles, p.tiles - 1);
  uvec4 starts, counts;
  EACH_ITEM {
    const uint segment = p.segments.words[rows[item] * p.buckets + bucket];
    starts[item] = rows[item] * TILE + start_of(segment);
    counts[item] = count_of(segment) * uint(tiles[item] < p.tiles);
  }
  for (uint nth = gl_LocalInvocationID.x % TEAM; any(lessThan(uvec4(nth), counts)); nth += LANES * TEAM) {
    uvec2 entries[ITEMS][LANES];
    EACH_ITEM EACH_LANE if (nth + lane * TEAM < counts[item])
      entries[item][lane] = load_nth(uvec2(p.entries), starts[item] + nth + lane * TEAM, 8).xy;
    EACH_ITEM EACH_LANE if (nth + lane * TEAM < counts[item])
      take(rows[item], entries[item][lane]);
  }
}

void main() {
  const uint me = gl_LocalInvocationID.x, bucket = WORKGROUP_INDEX, base = bucket * BUCKET;
  if (bucket >= p.buckets)
    return;
  uint winners[OWNED], bits[OWNED];
  EACH_OWNED winners[nth] = p.claims.words[base + key];
  EACH_OWNED claims[key] = 0;
  barrier();
  for (uint first = me / TEAM; first < p.tiles; first += ITEMS * TEAMS)
    take_segments(first + TEAMS * uvec4(0, 1, 2, 3), bucket);
  barrier();
  EACH_OWNED {
    winners[nth] = max(2 * winners[nth] + min(winners[nth], 1), claims[key]);
    bits[nth] = winners[nth] % 2 == 1 ? load(p.values, int(winners[nth] / 2 - 1) * p.row_step, SIZE).x : values[key];
  }
  EACH_OWNED if (winners[nth] != 0)
    store(p.target, (int(base + key) - p.key_shift) * p.key_step, SIZE, Bits(bits[nth], 0, 0, 0));
}
