#version 460
// Products with too little reuse for tiles: GEMV, dot products, small matrices, and split-K's sum over
// splits. A team of invocations shares the inner axis of LANES sums, and adds its parts in a tree.
// variants: f32 u32 c64 int64+u64 float64+f64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "lib/workgroup.glsl"
#include "matmul/product.glsl"

// Both operands are loaded in runs of K_RUN along k. If that is 1, b is loaded in runs of LANES columns.
layout(constant_id = 3) const uint K_RUN = 1;
// As a push constant, this would cost a GEMV 5 % of its speed.
layout(constant_id = 4) const uint TEAM = 1;
// A team's members are neighbours, as suits a b that follows k. Otherwise the teams interleave.
layout(constant_id = 5) const bool B_ALONG_K = true;
// b holds [batch, k, rows, columns], which is summed over k, and there is no a.
layout(constant_id = 6) const bool SPLIT_K = false;

// The steps whose loads are in flight together.
const uint AHEAD = 4;
const uint TEAMS = WORKGROUP / TEAM, B_RUN = K_RUN * LANES;

shared Number parts[TEAM > 1 ? WORKGROUP * LANES : 1];

// A run along k from `k` on, with zeros past a prefix that ends within it.
Quad cut_run(Quad values, const uint k) {
  if (PREFIX)
    [[unroll]] for (uint j = 1; j < K_RUN; j++)
      values[j] = k + j < k_end ? values[j] : Number(0);
  return values;
}

Quad sum_part(const uint row, const uint column, const uint member) {
  const uint line = SPLIT_K ? row * p.columns + column : column;
  Quad sums = Quad(0);
  for (uint step = k_begin + member * K_RUN; step < k_end; step += AHEAD * TEAM * K_RUN) {
    // A load behind a branch of its own is waited for at once, so one past the end repeats the last.
    Bits a[AHEAD], b[AHEAD];
    [[unroll]] for (uint i = 0; i < AHEAD; i++) {
      const uint k = min(step + i * TEAM * K_RUN, PREFIX ? (k_end - 1) / K_RUN * K_RUN : k_end - K_RUN);
      if (!SPLIT_K)
        a[i] = load_nth(uvec2(p.a), run_index(a_start, p.a_strides, row, k, K_RUN, true), K_RUN * SOURCE_SIZE);
      b[i] = load_nth(uvec2(p.b), run_index(b_start, p.b_strides, line, k, B_RUN, LANES == 1), B_RUN * SOURCE_SIZE);
    }
    // Summing these apart shortens the chain of roundings.
    Quad part = Quad(0);
    [[unroll]] for (uint i = 0; i < AHEAD; i++) {
      const uint k = step + i * TEAM * K_RUN, kept = k < k_end ? ~0u : 0u;
      const Quad y = cut_run(conjugate_if(CONJUGATE_B, widen_run(b[i] & kept, B_RUN, SOURCE_SIZE)), k);
      if (SPLIT_K) {
        part += y;
      } else {
        const Quad x = cut_run(conjugate_if(CONJUGATE_A, widen_run(a[i] & kept, K_RUN, SOURCE_SIZE)), k);
        [[unroll]] for (uint j = 0; j < K_RUN; j++)
          part = multiply_add(x[j], K_RUN == 1 ? y : Quad(y[j], y[j], y[j], y[j]), part);
      }
    }
    sums += part;
  }
  return sums;
}

void main() {
  const uint t = gl_LocalInvocationID.x;
  const uint member = B_ALONG_K ? t % TEAM : t / TEAMS, team = B_ALONG_K ? t / TEAM : t % TEAMS;
  const uint index = WORKGROUP_INDEX * TEAMS + team, per_row = p.columns / LANES;
  const uint column = index % per_row * LANES, row = index / per_row % p.rows;
  Quad sums = Quad(0);
  if (index < p.count && meets_triangle(uvec2(row, column), uvec2(1))) {
    enter_layer(index / per_row / p.rows);
    sums = sum_part(row, column, member);
  }

  // Each level adds four parts, where there are as many.
  const uint spacing = B_ALONG_K ? 1 : TEAMS;
  [[unroll]] for (uint left = TEAM; left > 1; left /= 4) {
    const uint kept = max(left / 4, 1);
    if (member >= kept && member < left)
      EACH_LANE
        parts[lane * WORKGROUP + t] = sums[lane];
    barrier();
    if (member < kept)
      [[unroll]] for (uint i = 1; i < 4; i++)
        if (i < left)
          EACH_LANE
            sums[lane] += parts[lane * WORKGROUP + t + i * kept * spacing];
  }
  if (index < p.count && member == 0)
    store_sums(row, column, sums);
}
