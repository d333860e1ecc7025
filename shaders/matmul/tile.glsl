// One workgroup's tile of a matrix product, summed in registers from operands in shared memory. The
// next step's loads are in flight while this step is summed. The kernel that includes this defines
// the functions declared below, so the operands need not be matrices in memory.
#ifndef TILE_GLSL
#define TILE_GLSL

#include "matmul/numbers.glsl"
#include "matmul/staging.glsl"

// The bits of A_RUN or B_RUN elements, 1 or 4, from (line, k) on, in the step that starts at `step`. The
// line may lie past the last. Zeros take the place of padding. These should neither branch nor look at
// the bits: either makes the invocation wait for memory.
Bits load_a(const uint row, const uint k, const uint step, out bool padding);
Bits load_b(const uint column, const uint k, const uint step, out bool padding);
// The numbers in those bits, a step later.
Quad decode_run(const Bits bits, const uint run);
// Four sums side by side in a row. They may lie outside the result.
void store_sums(const uint row, const uint column, const Quad sums);

// An invocation's share of the tile, in fours that lie evenly spread over it.
layout(constant_id = 11) const uint ROW_QUADS = 1;
layout(constant_id = 12) const uint COLUMN_QUADS = 1;

const uint DOWN = TILE_ROWS / 4 / ROW_QUADS, ACROSS = TILE_COLUMNS / 4 / COLUMN_QUADS;
const uint A_LOADS = (TILE_ROWS * TILE_DEPTH / A_RUN + THREADS - 1) / THREADS;
const uint B_LOADS = (TILE_COLUMNS * TILE_DEPTH / B_RUN + THREADS - 1) / THREADS;

// Both operands lie k by k, with the lines side by side. Each k is padded by one quad.
const uint A_PITCH = TILE_ROWS / 4 + 1, B_PITCH = TILE_COLUMNS / 4 + 1;
const uint B_FIRST = TILE_DEPTH * A_PITCH;
const uint STAGED = B_FIRST + TILE_DEPTH * B_PITCH;

#ifdef F64
// One read brings half a quad. With the halves apart, neighbours' reads fall in different banks.
shared dvec2 staged[2 * STAGED];
Quad staged_quad(const uint at) { return Quad(staged[at], staged[STAGED + at]); }
void stage_number(const uint at, const uint lane, const Number value) { staged[lane / 2 * STAGED + at][lane % 2] = value; }
void stage_quad(const uint at, const Quad values) {
  staged[at] = values.xy;
  staged[STAGED + at] = values.zw;
}
#else
shared Quad staged[STAGED];
Quad staged_quad(const uint at) { return staged[at]; }
void stage_number(const uint at, const uint lane, const Number value) { staged[at][lane] = value; }
void stage_quad(const uint at, const Quad values) { staged[at] = values; }
#endif

// The place of k among a step's rows. Where loads follow k in fours, those that one instruction
// stores become neighbours, and with the padding they fall in different banks.
uint row_of(const uint k, const uint run, const bool along_k) {
  return along_k && run == 4 ? k % 4 * (TILE_DEPTH / 4) + k / 4 : k;
}

void stage_run(const uint first, const uint pitch, const uvec2 place, const uint run, const bool along_k, const Quad values) {
  if (run == 4 && !along_k)
    stage_quad(first + place.y * pitch + place.x / 4, values);
  else
    [[unroll]] for (uint j = 0; j < run; j++)
      stage_number(first + (row_of(place.y, run, along_k) + row_of(j, run, along_k)) * pitch + place.x / 4, place.x % 4, values[j]);
}

Bits next_a[A_LOADS], next_b[B_LOADS];
bool padding_a[A_LOADS], padding_b[B_LOADS];

void fetch(const uvec2 corner, const uint step, const uint end) {
  EACH_LOAD(A_LOADS) {
    const uvec2 place = place_of_load(i, TILE_ROWS, A_RUN, A_ALONG_K);
    next_a[i] = load_a(corner.x + place.x, k_of_load(step, place.y, end, A_RUN, A_ALONG_K), step, padding_a[i]);
  }
  EACH_LOAD(B_LOADS) {
    const uvec2 place = place_of_load(i, TILE_COLUMNS, B_RUN, B_ALONG_K);
    next_b[i] = load_b(corner.y + place.x, k_of_load(step, place.y, end, B_RUN, B_ALONG_K), step, padding_b[i]);
  }
}

// A run's values, of which only the first `left` count if it follows k.
Quad cut_run(Quad values, const uint left, const bool along_k) {
  if (CUT_RUNS && along_k)
    [[unroll]] for (uint j = 1; j < 4; j++)
      values[j] = j < left ? values[j] : Number(0);
  return values;
}

// Moves what was fetched to shared memory, with zeros from the `left`-th k of the step on.
void stage(const uint left) {
  if (stages_loads(TILE_ROWS, A_RUN))
    EACH_LOAD(A_LOADS) {
      const uvec2 place = place_of_load(i, TILE_ROWS, A_RUN, A_ALONG_K);
      const Quad values = cut_run(conjugate_if(CONJUGATE_A, decode_run(next_a[i], A_RUN)), left - place.y, A_ALONG_K);
      const bool kept = !padding_a[i] && (left == TILE_DEPTH || place.y < left);
      stage_run(0, A_PITCH, place, A_RUN, A_ALONG_K, kept ? values : Quad(0));
    }
  if (stages_loads(TILE_COLUMNS, B_RUN))
    EACH_LOAD(B_LOADS) {
      const uvec2 place = place_of_load(i, TILE_COLUMNS, B_RUN, B_ALONG_K);
      const Quad values = cut_run(conjugate_if(CONJUGATE_B, decode_run(next_b[i], B_RUN)), left - place.y, B_ALONG_K);
      const bool kept = !padding_b[i] && (left == TILE_DEPTH || place.y < left);
      stage_run(B_FIRST, B_PITCH, place, B_RUN, B_ALONG_K, kept ? values : Quad(0));
    }
}

// Sums over k from `begin` to `end`, which may be equal, for the tile whose first row and column are `corner`.
void multiply_tile(const uvec2 corner, const uint begin, const uint end) {
  // Each pair of invocations shares its columns, and two pairs their rows: shared memory serves such
  // reads together.
  const uint t = gl_LocalInvocationID.x, across = t / 2 % ACROSS, down = t / 2 / ACROSS * 2 + t % 2;
  Quad sums[4 * ROW_QUADS * COLUMN_QUADS];
  [[unroll]] for (uint i = 0; i < 4 * ROW_QUADS * COLUMN_QUADS; i++)
    sums[i] = Quad(0);

  if (begin < end)
    fetch(corner, begin, end);
  [[dont_unroll]] for (uint step = begin; step < end; step += TILE_DEPTH) {
    if (WHOLE_STEPS || step + TILE_DEPTH <= end)
      stage(TILE_DEPTH);
    else
      stage(end - step);
    barrier();
    if (step + TILE_DEPTH < end)
      fetch(corner, step + TILE_DEPTH, end);
    [[unroll]] for (uint k = 0; k < TILE_DEPTH; k++) {
      Quad b[COLUMN_QUADS];
      [[unroll]] for (uint j = 0; j < COLUMN_QUADS; j++)
        b[j] = staged_quad(across + (B_FIRST + row_of(k, B_RUN, B_ALONG_K) * B_PITCH + j * ACROSS));
      [[unroll]] for (uint i = 0; i < ROW_QUADS; i++) {
        const Quad a = staged_quad(down + (row_of(k, A_RUN, A_ALONG_K) * A_PITCH + i * DOWN));
        [[unroll]] for (uint n = 0; n < 4 * COLUMN_QUADS; n++) {
          const uint at = i * 4 * COLUMN_QUADS + n;
          sums[at] = multiply_add(a[n / COLUMN_QUADS], b[n % COLUMN_QUADS], sums[at]);
        }
      }
    }
    barrier();
  }

  const uvec2 origin = after_touching(corner);
  // The loop stays rolled, since an epilogue can be long. Moving the sums up keeps them in registers.
  [[dont_unroll]] for (uint i = 0; i < 4 * ROW_QUADS; i++) {
    const uint row = origin.x + (down + i / 4 * DOWN) * 4 + i % 4;
    [[unroll]] for (uint j = 0; j < COLUMN_QUADS; j++)
      store_sums(row, origin.y + (across + j * ACROSS) * 4, sums[j]);
    [[unroll]] for (uint n = COLUMN_QUADS; n < 4 * ROW_QUADS * COLUMN_QUADS; n++)
      sums[n - COLUMN_QUADS] = sums[n];
  }
}

#endif
