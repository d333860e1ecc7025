// A radix partition of a write's entries, so that their claims meet in shared memory and not all over the device's.
// Each tile of entries is grouped by bucket, in place, and has a row of `segments` with a word for each bucket.
// An entry is then a tag and a value of up to 4 bytes.
#ifndef INDEXING_BUCKETS_GLSL
#define INDEXING_BUCKETS_GLSL

// The entries in a tile, the keys in a bucket, and the most entries in a segment.
const uint TILE = 4096, BUCKET = 4096, LONGEST = 32;

uint make_tag(const uint key, const uint place) { return key % BUCKET * TILE + place; }
uint key_in_bucket(const uint tag) { return tag / TILE; }
uint place_in_tile(const uint tag) { return tag % TILE; }

uint make_segment(const uint start, const uint count) { return count * TILE + start % TILE; }
uint start_of(const uint segment) { return segment % TILE; }
uint count_of(const uint segment) { return segment / TILE; }

#endif
