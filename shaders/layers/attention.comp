#version 460
// Flash attention (Dao et al., 2022), which never stores its scores. A workgroup takes a tile of queries of
// one head, and goes through the keys in steps with an online softmax: it scores them, weighs them against
// each query's running maximum, and adds up their values, rescaling what it has whenever that rises.
// ACROSS invocations share ROWS queries. Each scores some of a step's keys, and sums some of the features.

#extension GL_GOOGLE_include_directive : require
#include "layers/reals.glsl"
#include "lib/indexing.glsl"

layout(local_size_x_id = 0) in;
layout(constant_id = 0) const uint THREADS = 128;
layout(constant_id = 1) const uint ROWS = 4;
layout(constant_id = 2) const uint KEY_QUADS = 1;
// The features of a query and of a value, in fours, which are contiguous and aligned.
layout(constant_id = 3) const uint DEPTH = 16;
layout(constant_id = 4) const uint VALUE_DEPTH = 16;
layout(constant_id = 5) const uint FORMAT = 4;
// 0 for no mask, 1 for bools, and more for floats; and whether it differs among queries.
layout(constant_id = 6) const uint MASK_FORMAT = 0;
layout(constant_id = 7) const bool MASK_BY_ROW = false;
// Only the first `prefix` keys take part. The others may be loaded, but are never used.
layout(constant_id = 8) const bool PREFIX = false;
const uint SIZE = size_of(FORMAT), MASK_SIZE = size_of(MASK_FORMAT);
#define KEYS (PREFIX ? min(p.prefix, p.keys) : p.keys)

layout(push_constant) uniform Push {
  ivec4 row_steps; // of the query, the key, the value and the mask, which is also the order of `heads`
  Source query, key, value, mask;
  Target target;
  Axes heads, target_heads;
  int target_step, mask_step;
  uint count, tiles, queries, keys, causal;
  float scale;
  uint prefix;
} p;

const uint ACROSS = 8, DOWN = THREADS / ACROSS, COLUMNS = 4 * KEY_QUADS;
const uint TILE = DOWN * ROWS, STEP = ACROSS * COLUMNS, SUMS = (VALUE_DEPTH + ACROSS - 1) / ACROSS;
// Odd pitches put neighbouring rows in different banks.
const uint PITCH = DEPTH | 1, VALUE_PITCH = SUMS * ACROSS + 1, WEIGHT_PITCH = STEP / 4 + 1;
const uint LOADS = (STEP * (DEPTH > VALUE_DEPTH ? DEPTH : VALUE_DEPTH) + THREADS - 1) / THREADS;

shared vec4 queries[TILE * PITCH];
shared vec4 staged[STEP * (PITCH > VALUE_PITCH ? PITCH : VALUE_PITCH)]; // keys and values by turns
shared vec4 weights[TILE * WEIGHT_PITCH];
shared vec4 posted[TILE * ACROSS / 4];

#define EACH(i, n) [[unroll]] for (uint i = 0; i < (n); i++)

// Each pair of invocations shares its keys, and shared memory serves such reads together.
#define self gl_LocalInvocationID.x
#define across (self / 2 % ACROSS)
#define ROW(i) (self / 2 / ACROSS * 2 + self % 2 + (i) * DOWN)

// Rows past the last repeat it, because a load behind a branch would be waited for at once.
Bits load_quad(const uvec2 address, const int step, const uint first, const uint rows, const uint depth, const uint n) {
  return load_at(advance(address, int(min(first + n / depth, rows - 1)) * step + int(n % depth * 4), SIZE), 4 * SIZE);
}

vec4 widen_quad(const Bits bits) {
  if (FORMAT == BFLOAT16)
    return vec4(unpack_bfloat16(bits.x), unpack_bfloat16(bits.y));
  return FORMAT == FLOAT16 ? vec4(unpack_float16(bits.x), unpack_float16(bits.y)) : uintBitsToFloat(bits);
}

Bits fetched[LOADS];

void fetch(const uvec2 address, const int step, const uint first, const uint depth) {
  EACH(i, LOADS) if (i * THREADS < STEP * depth) fetched[i] = load_quad(address, step, first, p.keys, depth, self + i * THREADS);
}

void stage(const uint first, const uint depth, const uint pitch) {
  EACH(i, LOADS) {
    const uint n = self + i * THREADS;
    if ((i + 1) * THREADS <= STEP * depth || n < STEP * depth)
      staged[n / depth * pitch + n % depth] = first + n / depth < KEYS ? widen_quad(fetched[i]) : vec4(0);
  }
}

float scores[ROWS * COLUMNS];
vec4 sums[ROWS * SUMS];

void score_keys() {
  EACH(n, ROWS * COLUMNS) scores[n] = 0;
  for (uint d = 0; d < DEPTH; d++) {
    vec4 q[ROWS];
    EACH(i, ROWS) q[i] = queries[ROW(i) * PITCH + d];
    EACH(j, COLUMNS) {
      const vec4 k = staged[(across + j * ACROSS) * PITCH + d];
      EACH(lane, 4) EACH(i, ROWS) scores[i * COLUMNS + j] = fma(q[i][lane], k[lane], scores[i * COLUMNS + j]);
    }
  }
}

// The four weights in a row's n-th quad are those of keys ACROSS apart.
void add_values() {
  for (uint n = 0; n < STEP / 4; n++) {
    vec4 w[ROWS];
    EACH(i, ROWS) w[i] = weights[ROW(i) * WEIGHT_PITCH + n];
    EACH(lane, 4) EACH(m, SUMS) {
      const vec4 v = staged[(n % ACROSS + (n / ACROSS * 4 + lane) * ACROSS) * VALUE_PITCH + across + m * ACROSS];
      EACH(i, ROWS) sums[i * SUMS + m] = fma(vec4(w[i][lane]), v, sums[i * SUMS + m]);
    }
  }
}

const uint MASK_ROWS = MASK_BY_ROW ? ROWS : 1;
uint masks[MASK_ROWS * COLUMNS];

void fetch_masks(const uvec2 address, const uint top, const uint first) {
  EACH(i, MASK_ROWS) EACH(j, COLUMNS) {
    const int row = MASK_BY_ROW ? int(min(top + ROW(i), p.queries - 1)) : 0;
    const int column = int(min(first + across + j * ACROSS, p.keys - 1));
    masks[i * COLUMNS + j] = load(address, row * p.row_steps.w + column * p.mask_step, MASK_SIZE).x;
  }
}

// Scales and masks the scores, and posts each row's highest.
void post_maxima(const uint top, const uint first) {
  EACH(i, ROWS) {
    const uint end = p.causal != 0 ? min(top + ROW(i) + 1, KEYS) : KEYS;
    float maximum = LOWEST;
    EACH(j, COLUMNS) {
      const uint mask = MASK_SIZE != 0 ? masks[i % MASK_ROWS * COLUMNS + j] : 1;
      float score = scores[i * COLUMNS + j] * p.scale;
      if (MASK_SIZE > 1)
        score += widen(Bits(mask, 0, 0, 0), MASK_FORMAT);
      const bool inside = first + across + j * ACROSS < end, allowed = MASK_SIZE != 1 || mask != 0;
      scores[i * COLUMNS + j] = score = inside && allowed ? score : -INFINITY;
      maximum = max(maximum, score);
    }
    posted[ROW(i) * 2 + across / 4][across % 4] = maximum;
  }
}

// The totals are of this invocation's keys alone.
float maxima[ROWS], totals[ROWS];

void weigh_keys() {
  EACH(i, ROWS) {
    const vec4 four = max(posted[ROW(i) * 2], posted[ROW(i) * 2 + 1]);
    const float maximum = max(max(max(four.x, four.y), max(four.z, four.w)), maxima[i]), rescale = exp_below(maxima[i] - maximum);
    maxima[i] = maximum;
    totals[i] *= rescale;
    EACH(m, SUMS) sums[i * SUMS + m] *= rescale;
    EACH(j, KEY_QUADS) {
      vec4 w;
      EACH(lane, 4) w[lane] = exp_below(scores[i * COLUMNS + 4 * j + lane] - maximum);
      totals[i] += (w.x + w.y) + (w.z + w.w);
      weights[ROW(i) * WEIGHT_PITCH + across + j * ACROSS] = w;
    }
  }
}

void write_results(const uvec2 address, const uint top, const bool wanted) {
  EACH(i, ROWS) posted[ROW(i) * 2 + across / 4][across % 4] = totals[i];
  barrier();
  EACH(i, ROWS) {
    const vec4 four = posted[ROW(i) * 2] + posted[ROW(i) * 2 + 1];
    const float total = (four.x + four.y) + (four.z + four.w), inverse = total == 0 ? 0 : rough_inverse(total);
    EACH(m, SUMS) {
      const uint row = top + ROW(i), quad = across + m * ACROSS;
      Bits bits = Bits(0);
      EACH(lane, 4) bits = insert_lane(bits, lane, SIZE, narrow(sums[i * SUMS + m][lane] * inverse, FORMAT));
      if (wanted && row < p.queries && quad < VALUE_DEPTH)
        store_at(advance(address, int(row) * p.target_step + int(4 * quad), SIZE), 4 * SIZE, bits);
    }
  }
}

void main() {
  // A head's last tile comes first, since with causal masking it takes longest.
  const uint group = min(WORKGROUP_INDEX, p.count - 1), head = group / p.tiles, top = (p.tiles - 1 - group % p.tiles) * TILE;
  const ivec4 starts = locate(p.heads, head);
  const uvec2 key = advance(uvec2(p.key), starts.y, SIZE), value = advance(uvec2(p.value), starts.z, SIZE);
  fetch(key, p.row_steps.y, 0, DEPTH);
  EACH(i, (TILE * DEPTH + THREADS - 1) / THREADS) {
    const uint n = self + i * THREADS;
    const Bits bits = load_quad(advance(uvec2(p.query), starts.x, SIZE), p.row_steps.x, top, p.queries, DEPTH, n);
    if ((i + 1) * THREADS <= TILE * DEPTH || n < TILE * DEPTH)
      queries[n / DEPTH * PITCH + n % DEPTH] = widen_quad(bits);
  }
  EACH(i, ROWS) {
    maxima[i] = LOWEST;
    totals[i] = 0;
    EACH(m, SUMS) sums[i * SUMS + m] = vec4(0);
  }

  const uint end = p.causal != 0 ? min(top + TILE, KEYS) : KEYS;
  [[dont_unroll]] for (uint first = 0; first < end; first += STEP) {
    stage(first, DEPTH, PITCH);
    barrier();
    fetch(value, p.row_steps.z, first, VALUE_DEPTH);
    if (MASK_SIZE != 0)
      fetch_masks(advance(uvec2(p.mask), starts.w, MASK_SIZE), top, first);
    score_keys();
    post_maxima(top, first);
    barrier();
    stage(first, VALUE_DEPTH, VALUE_PITCH);
    weigh_keys();
    barrier();
    fetch(key, p.row_steps.y, first + STEP, DEPTH);
    add_values();
    barrier();
  }
  write_results(advance(uvec2(p.target), locate(p.target_heads, head).x, SIZE), top, WORKGROUP_INDEX < p.count);
}
