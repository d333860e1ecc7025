#version 460
// One column of the Householder reduction of Hermitian matrices to real tridiagonal ones, in one pass over what is
// left of them: the rank-2 update by the last reflector, and the product with this one. A team takes ROWS rows.
// Each team works out the update's vector and the reflector for itself, so that none waits for another.
// variants: f32 c64 float64+f64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "linalg/householder.glsl"

layout(constant_id = 0) const uint ROWS = 4;

// A matrix has n + 2 rows, of `width` elements that are aligned for wide loads. Row i of the Hermitian matrix is
// row i + 2 of those. Reflector k replaces the row before k, which the last launch was the last to read.
layout(push_constant) uniform Push {
  Target matrices;
  // tau A v, for the last reflector and for this one.
  Source last_products;
  Target products, taus, diagonal, off_diagonal;
  uint n, width, k, team, per_matrix, count;
} p;

const uint LANES = 16 / NUMBER_SIZE, REALS = NUMBER_SIZE / REAL_SIZE, PARTS = ROWS * REALS + 1;
#include "linalg/teams.glsl"

#define EACH_ROW [[unroll]] for (uint r = 0; r < ROWS; r++)
#define load_run(pointer, index) load_nth(uvec2(pointer), (index) / LANES, 16)
#define lane_of(run) decode_number(extract_lane(run, lane, NUMBER_SIZE))

// Every team must get the same bits from these, and mirrored elements must stay each other's conjugates.
Number times_conjugate(const Number a, const Number b) {
#ifdef COMPLEX
  precise Number product = Number(a.x * b.x + a.y * b.y, a.y * b.x - a.x * b.y);
#else
  precise Number product = a * b;
#endif
  return product;
}

Number update_vector(const Number product, const Number v, const Real overlap) {
  precise Number w = product - overlap * v;
  return w;
}

// An element of A - v w^H - w v^H.
Number updated(const Number a, const Number v_row, const Number w_row, const Number v_column, const Number w_column) {
  precise Number result = a - (times_conjugate(v_row, w_column) + times_conjugate(w_row, v_column));
  return result;
}

void main() {
  const uint index = min(TEAM_INDEX(p.team), p.count - 1), member = TEAM_MEMBER(p.team), n = p.n, k = p.k;
  const bool stores = TEAM_INDEX(p.team) < p.count;
  const uint matrix = index / p.per_matrix, top = k + 1 + index % p.per_matrix * ROWS;
  const uint vectors = matrix * p.width, last_v = (matrix * (n + 2) + k) * p.width;
  const uint new_v = last_v + p.width, pivot_row = new_v + p.width, first_row = pivot_row - k * p.width;
  const uint head = min(k + 1, n - 1);

  // These loads are in flight during the first sum.
  const Number tau = load_number(p.taus, vectors + k);
  const Number v_pivot = load_number(p.matrices, last_v + k), pivot = load_number(p.matrices, pivot_row + k);
  Number w_pivot = load_number(p.last_products, vectors + k), v[ROWS], w[ROWS], x[ROWS];
  EACH_ROW {
    const uint i = min(top + r, n - 1);
    v[r] = load_number(p.matrices, last_v + i);
    w[r] = load_number(p.last_products, vectors + i);
    x[r] = load_number(p.matrices, pivot_row + i);
  }

  Real sums[PARTS];
  sums[0] = 0;
  for (uint j = (k / LANES + member) * LANES; j < n; j += p.team * LANES) {
    const Bits vs = load_run(p.matrices, last_v + j), products = load_run(p.last_products, vectors + j);
    EACH_LANE
      if (j + lane >= k && j + lane < n)
        sums[0] += dot(times(tau, lane_of(vs)), lane_of(products));
  }
  reduce_in_team(sums, 1, p.team);
  share_in_team(sums, 1, p.team);
  const Real overlap = sums[0] / 2;
  w_pivot = update_vector(w_pivot, v_pivot, overlap);

  // The product is with the column's tail as it is, since its norm is not known yet.
  Number alpha = Number(0), heads[ROWS], products[ROWS];
  Real squares = 0;
  EACH_ROW {
    w[r] = update_vector(w[r], v[r], overlap);
    heads[r] = products[r] = Number(0);
  }
  for (uint j = (head / LANES + member) * LANES; j < n; j += p.team * LANES) {
    const Bits vs = load_run(p.matrices, last_v + j), last_products = load_run(p.last_products, vectors + j);
    const Bits pivots = load_run(p.matrices, pivot_row + j);
    Bits runs[ROWS], results[ROWS];
    EACH_ROW {
      runs[r] = stores && top + r < n ? load_run(p.matrices, first_row + min(top + r, n - 1) * p.width + j) : Bits(0);
      results[r] = Bits(0);
    }
    EACH_LANE {
      const bool in_tail = j + lane > head && j + lane < n, is_head = j + lane == head;
      const Number v_column = lane_of(vs), w_column = update_vector(lane_of(last_products), v_column, overlap);
      const Number element = conjugate(updated(lane_of(pivots), v_pivot, w_pivot, v_column, w_column));
      alpha = is_head ? element : alpha;
      squares += in_tail ? squared_modulus(element) : 0;
      EACH_ROW {
        const Number a = updated(lane_of(runs[r]), v[r], w[r], v_column, w_column);
        heads[r] = is_head ? a : heads[r];
        products[r] += in_tail ? times(a, element) : Number(0);
        results[r] = insert_lane(results[r], lane, NUMBER_SIZE, encode_number(in_tail || is_head ? a : Number(0)));
      }
    }
    EACH_ROW
      if (stores && top + r < n)
        store_nth(uvec2(p.matrices), (first_row + (top + r) * p.width + j) / LANES, 16, results[r]);
  }

  sums[PARTS - 1] = squares;
  EACH_ROW {
    sums[r * REALS + REALS - 1] = imaginary_part(products[r]);
    sums[r * REALS] = real_part(products[r]);
  }
  reduce_in_team(sums, PARTS, p.team);
  if (!stores || member != 0)
    return;

  const Reflector h = reflector_of(alpha, sums[PARTS - 1], 0);
  EACH_ROW {
#ifdef COMPLEX
    const Number product = Number(sums[2 * r], sums[2 * r + 1]);
#else
    const Number product = sums[r];
#endif
    const Number element = conjugate(updated(x[r], v_pivot, w_pivot, v[r], w[r]));
    if (top + r < n) {
      store_number(p.matrices, new_v + top + r, top + r == head ? as_number(1) : reflector_element(h, element));
      store_number(p.products, vectors + top + r, times(h.tau, heads[r] + reflector_element(h, product)));
    }
  }
  if (top == k + 1) {
    store_real(p.diagonal, matrix * n + k, real_part(updated(pivot, v_pivot, w_pivot, v_pivot, w_pivot)));
    if (k + 1 < n) {
      store_real(p.off_diagonal, matrix * n + k, h.beta);
      store_number(p.taus, vectors + k + 1, h.tau);
    }
  }
}
