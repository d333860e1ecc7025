// As tile.glsl, for narrow floats on cooperative matrices, with float32 sums. Each subgroup takes a block
// of fragments. A kernel includes this first, and is built with KHR or NV for float16, or with KHR and
// BF16 for bfloat16. Only the fragments have that type: loads and staging move bits.
#ifndef COOPERATIVE_TILE_GLSL
#define COOPERATIVE_TILE_GLSL

#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require

#ifdef BF16
#extension GL_EXT_bfloat16 : require
#define Element bfloat16_t
#else
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#define Element float16_t
#endif

#ifdef KHR
#extension GL_KHR_cooperative_matrix : require
#define FragmentA coopmat<Element, gl_ScopeSubgroup, FRAGMENT_ROWS, FRAGMENT_DEPTH, gl_MatrixUseA>
#define FragmentB coopmat<Element, gl_ScopeSubgroup, FRAGMENT_DEPTH, FRAGMENT_COLUMNS, gl_MatrixUseB>
#define FragmentSums coopmat<float, gl_ScopeSubgroup, FRAGMENT_ROWS, FRAGMENT_COLUMNS, gl_MatrixUseAccumulator>
#define BY_ROWS gl_CooperativeMatrixLayoutRowMajor
#define BY_COLUMNS gl_CooperativeMatrixLayoutColumnMajor
#else
#extension GL_NV_cooperative_matrix : require
#define FragmentA fcoopmatNV<16, gl_ScopeSubgroup, FRAGMENT_ROWS, FRAGMENT_DEPTH>
#define FragmentB fcoopmatNV<16, gl_ScopeSubgroup, FRAGMENT_DEPTH, FRAGMENT_COLUMNS>
#define FragmentSums fcoopmatNV<32, gl_ScopeSubgroup, FRAGMENT_ROWS, FRAGMENT_COLUMNS>
#define BY_ROWS false
#define BY_COLUMNS true
#define coopMatLoad coopMatLoadNV
#define coopMatStore coopMatStoreNV
#define coopMatMulAdd coopMatMulAddNV
#endif

#include "lib/prelude.glsl"
#include "matmul/staging.glsl"

// As in tile.glsl, but always eight elements. With a run of 1 they can reach past `end`, and must be
// zeros there.
uvec4 load_a(const uint row, const uint k, const uint step, out bool padding);
uvec4 load_b(const uint column, const uint k, const uint step, out bool padding);
// Four sums side by side in a row. They may lie outside the result.
void store_sums(const uint row, const uint column, const vec4 sums);

// A shape that the device reports, and how many such fragments a subgroup's block has each way.
layout(constant_id = 11) const uint FRAGMENT_ROWS = 16;
layout(constant_id = 12) const uint FRAGMENT_COLUMNS = 16;
layout(constant_id = 13) const uint FRAGMENT_DEPTH = 16;
layout(constant_id = 14) const uint DOWN = 2;
layout(constant_id = 15) const uint ACROSS = 2;
// In 16-byte units: enough for a step's operands, and for one row of fragments of sums from each subgroup.
layout(constant_id = 16) const uint SHARED = 1024;

const uint OCTET = 8;
const uint A_LOADS = (TILE_ROWS * TILE_DEPTH / OCTET + THREADS - 1) / THREADS;
const uint B_LOADS = (TILE_COLUMNS * TILE_DEPTH / OCTET + THREADS - 1) / THREADS;

// Operands keep the orientation that they have in memory, with one octet of padding against bank conflicts.
const uint A_PITCH = (A_ALONG_K ? TILE_DEPTH : TILE_ROWS) / OCTET + 1;
const uint B_PITCH = (B_ALONG_K ? TILE_DEPTH : TILE_COLUMNS) / OCTET + 1;
const uint B_FIRST = (A_ALONG_K ? TILE_ROWS : TILE_DEPTH) * A_PITCH;
shared uvec4 staged[SHARED];

uint octet_at(const uvec2 place, const uint pitch, const bool along_k) {
  return along_k ? place.x * pitch + place.y / OCTET : place.y * pitch + place.x / OCTET;
}

uvec4 next_a[A_LOADS], next_b[B_LOADS];
bool padding_a[A_LOADS], padding_b[B_LOADS];

void fetch(const uvec2 corner, const uint step, const uint end) {
  const uint first = k_of_load(step, 0, end, 1, false);
  EACH_LOAD(A_LOADS) {
    const uvec2 place = place_of_load(i, TILE_ROWS, OCTET, A_ALONG_K);
    next_a[i] = load_a(corner.x + place.x, k_of_load(step, place.y, end, A_RUN, A_ALONG_K), first, padding_a[i]);
  }
  EACH_LOAD(B_LOADS) {
    const uvec2 place = place_of_load(i, TILE_COLUMNS, OCTET, B_ALONG_K);
    next_b[i] = load_b(corner.y + place.x, k_of_load(step, place.y, end, B_RUN, B_ALONG_K), first, padding_b[i]);
  }
}

// An octet, of which only the first `left` elements count if it follows k.
uvec4 cut_octet(const uvec4 octet, const uint left, const bool along_k) {
  if (!CUT_RUNS || !along_k || left >= OCTET)
    return octet;
  const uvec4 lows = uvec4(lessThan(uvec4(0, 2, 4, 6), uvec4(left))), highs = uvec4(lessThan(uvec4(1, 3, 5, 7), uvec4(left)));
  return octet & (lows * 0xffffu | highs * 0xffff0000u);
}

// Moves what was fetched to shared memory, with zeros from the `left`-th k of the step on.
void stage(const uint left) {
  if (stages_loads(TILE_ROWS, OCTET))
    EACH_LOAD(A_LOADS) {
      const uvec2 place = place_of_load(i, TILE_ROWS, OCTET, A_ALONG_K);
      const uvec4 octet = cut_octet(next_a[i], left - place.y, A_ALONG_K);
      staged[octet_at(place, A_PITCH, A_ALONG_K)] = !padding_a[i] && (WHOLE_STEPS || place.y < left) ? octet : uvec4(0);
    }
  if (stages_loads(TILE_COLUMNS, OCTET))
    EACH_LOAD(B_LOADS) {
      const uvec2 place = place_of_load(i, TILE_COLUMNS, OCTET, B_ALONG_K);
      const uvec4 octet = cut_octet(next_b[i], left - place.y, B_ALONG_K);
      staged[B_FIRST + octet_at(place, B_PITCH, B_ALONG_K)] = !padding_b[i] && (WHOLE_STEPS || place.y < left) ? octet : uvec4(0);
    }
}

// The subgroup's block of sums.
FragmentSums sums[DOWN * ACROSS];

// Adds the products of the staged fragments that start `k` into the step.
void multiply_fragments(const uvec2 block, const uint k) {
  FragmentA a[DOWN];
  [[unroll]] for (uint i = 0; i < DOWN; i++) {
    const uint at = octet_at(uvec2(block.x, 0), A_PITCH, A_ALONG_K) + octet_at(uvec2(i * FRAGMENT_ROWS, k), A_PITCH, A_ALONG_K);
    if (A_ALONG_K)
      coopMatLoad(a[i], staged, at, A_PITCH, BY_ROWS);
    else
      coopMatLoad(a[i], staged, at, A_PITCH, BY_COLUMNS);
  }
  [[unroll]] for (uint j = 0; j < ACROSS; j++) {
    const uint at = octet_at(uvec2(block.y, 0), B_PITCH, B_ALONG_K) + octet_at(uvec2(j * FRAGMENT_COLUMNS, k), B_PITCH, B_ALONG_K);
    FragmentB b;
    if (B_ALONG_K)
      coopMatLoad(b, staged, B_FIRST + at, B_PITCH, BY_COLUMNS);
    else
      coopMatLoad(b, staged, B_FIRST + at, B_PITCH, BY_ROWS);
    [[unroll]] for (uint i = 0; i < DOWN; i++)
      sums[i * ACROSS + j] = coopMatMulAdd(a[i], b, sums[i * ACROSS + j]);
  }
}

void add_products(const uvec2 corner, const uvec2 block, const uint begin, const uint end) {
  fetch(corner, begin, end);
  [[dont_unroll]] for (uint step = begin; step < end; step += TILE_DEPTH) {
    stage(end - step);
    barrier();
    if (step + TILE_DEPTH < end)
      fetch(corner, step + TILE_DEPTH, end);
    [[unroll]] for (uint k = 0; k < TILE_DEPTH; k += FRAGMENT_DEPTH)
      multiply_fragments(block, k);
    barrier();
  }
}

// Which invocation holds which sum is the driver's secret, so they pass through shared memory. A whole
// row of fragments goes at once, which makes long runs of neighbouring stores.
void store_block(const uvec2 corner, const uint subgroup_size) {
  const uint quads_across = ACROSS * FRAGMENT_COLUMNS / 4, quads = FRAGMENT_ROWS * quads_across;
  const uint pitch = quads_across + 2, own = gl_SubgroupID * FRAGMENT_ROWS * pitch;
  // The loops stay rolled, since an epilogue can be long.
  [[dont_unroll]] for (uint n = 0; n < DOWN; n++) {
    [[unroll]] for (uint i = 0; i < DOWN; i++)
      if (i == n)
        [[unroll]] for (uint j = 0; j < ACROSS; j++)
          coopMatStore(sums[i * ACROSS + j], staged, own + j * FRAGMENT_COLUMNS / 4, pitch, BY_ROWS);
    subgroupBarrier();
    [[dont_unroll]] for (uint taken = 0; taken < quads; taken += subgroup_size) {
      const uint quad = taken + gl_SubgroupInvocationID, row = quad / quads_across, column = quad % quads_across;
      if (quads % subgroup_size == 0 || quad < quads)
        store_sums(corner.x + n * FRAGMENT_ROWS + row, corner.y + 4 * column, uintBitsToFloat(staged[own + row * pitch + column]));
    }
    subgroupBarrier();
  }
}

// Sums over k from `begin` to `end`, which may be equal, for the tile whose first row and column are `corner`.
void multiply_tile(const uvec2 corner, const uint begin, const uint end) {
  const uvec2 block_size = uvec2(DOWN * FRAGMENT_ROWS, ACROSS * FRAGMENT_COLUMNS);
  const uvec2 blocks = uvec2(TILE_ROWS, TILE_COLUMNS) / block_size;
  const uvec2 block = uvec2(gl_SubgroupID / blocks.y, gl_SubgroupID % blocks.y) * block_size;
  [[unroll]] for (uint i = 0; i < DOWN * ACROSS; i++)
    sums[i] = FragmentSums(0.0);
  if (begin < end)
    add_products(corner, block, begin, end);
  store_block(after_touching(corner) + block, THREADS / (blocks.x * blocks.y));
}

#endif
