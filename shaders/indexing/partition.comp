#version 460
// Groups each tile of a write's entries by bucket, as buckets.glsl says, with a counting sort in shared memory.
// A workgroup takes one tile, and clears its share of the claims. If a segment would be too long, it lists none,
// and marks the tile as crowded.

#extension GL_GOOGLE_include_directive : require
#define MORE_CONSTANTS Target segments, crowded, claims; uint buckets;
#include "indexing/buckets.glsl"
#include "indexing/picks.glsl"

const uint ROUNDS = TILE / (WORKGROUP * ITEMS), HELD = ROUNDS * ITEMS, NONE = ~0u;

// Until the entries move in, `tags` has a word for each bucket, and `values` has the total.
shared uint tags[TILE], values[TILE];

#define EACH_HELD [[unroll]] for (uint held = 0; held < HELD; held++)
#define EACH_BUCKET for (uint bucket = me; bucket < p.buckets; bucket += WORKGROUP)

void main() {
  const uint me = gl_LocalInvocationID.x, tile = WORKGROUP_INDEX, tiles = (p.count - 1) / TILE + 1;
  if (tile >= tiles)
    return;
  uint keys[HELD], bits[HELD], slots[HELD];
  [[unroll]] for (uint nth = 0; nth < ROUNDS; nth++) {
    const bool has_any = pick_in(tile * ROUNDS + nth);
    EACH_ITEM {
      keys[nth * ITEMS + item] = has_any && live[item] && good[item] ? uint(picked[item] + p.key_shift) : NONE;
      bits[nth * ITEMS + item] = has_any ? brought[item].x : 0;
    }
  }
  for (uint four = INVOCATION_INDEX; four < p.buckets * BUCKET / 4; four += tiles * WORKGROUP)
    store_nth(uvec2(p.claims), four, 16, Bits(0));
  EACH_BUCKET tags[bucket] = 0;
  if (me == 0)
    values[0] = 0;
  barrier();
  EACH_HELD slots[held] = keys[held] != NONE ? atomicAdd(tags[keys[held] / BUCKET], 1) : 0;
  barrier();

  // Segments may lie in any order. One that is too long takes the total past what a tile holds.
  EACH_BUCKET {
    const uint count = tags[bucket];
    tags[bucket] = make_segment(atomicAdd(values[0], count > LONGEST ? TILE + 1 : count), count);
  }
  barrier();
  const uint total = values[0];
  const bool is_crowded = total > TILE;
  EACH_BUCKET p.segments.words[tile * p.buckets + bucket] = is_crowded ? 0 : tags[bucket];
  if (me == 0)
    p.crowded.words[tile] = uint(is_crowded);
  EACH_HELD slots[held] += keys[held] != NONE ? start_of(tags[keys[held] / BUCKET]) : 0;
  barrier();

  EACH_HELD if (!is_crowded && keys[held] != NONE) {
    tags[slots[held]] = make_tag(keys[held], held * WORKGROUP + me);
    values[slots[held]] = bits[held];
  }
  barrier();
  EACH_HELD {
    const uint slot = held * WORKGROUP + me;
    if (!is_crowded && slot < total)
      store_nth(uvec2(p.target), tile * TILE + slot, 8, Bits(tags[slot], values[slot], 0, 0));
  }
}
