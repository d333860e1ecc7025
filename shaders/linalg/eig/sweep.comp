#version 460
// The shifted QR algorithm, from Hessenberg form to Schur form. A real matrix keeps 2x2 blocks on its diagonal.
//
// A workgroup takes one matrix. In a turn, it chases the bulge through a WINDOW of the diagonal in shared memory,
// with an invocation for each row and column. Then each invocation takes all of that turn's reflectors along some
// lines outside the window: columns to its right, rows above it, and rows of the Schur vectors Z.
// variants: f32 c64 float64+f64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "lib/faults.glsl"
#include "linalg/eig/workspace.glsl"

// At most WORKGROUP.
layout(constant_id = 0) const int WINDOW = 32;
// The elements of a line that are loaded at once.
layout(constant_id = 1) const uint ITEMS = 4;

layout(push_constant) uniform Push {
  // [batch, n, n]: H by rows, and Z by columns.
  Target h, z;
  // [batch, 4], zero at first: the eigenvalues found, the sweeps since, the block's first row, and the bulge's
  // row, or 0 between sweeps.
  Target progress;
  // [batch]: the size of H's largest element.
  Source sizes;
  Faults faults;
  int n, stalled;
  // Without `vectors`, only the diagonal blocks of H come out right.
  uint vectors, turns, is_last, batch;
} p;

// The length of a reflector.
#ifdef COMPLEX
const int ORDER = 2;
#else
const int ORDER = 3;
#endif
#define EACH_PLACE(first) [[unroll]] for (int place = first; place < ORDER; place++)

int matrix;
Number h_at(const int row, const int column) { return read_number(p.h, matrix + row * p.n + column); }

#include "linalg/eig/shifts.glsl"

const int PITCH = WINDOW + 1;
shared Number window[WINDOW * PITCH];
// For each step, conj(tau) and then the tail of v.
shared Number reflectors[WINDOW * ORDER];
shared Number opening[ORDER];

// x becomes H^H x.
void apply(const Number h[ORDER], inout Number x[ORDER]) {
  Number along = x[0];
  EACH_PLACE(1) along += times(conjugate(h[place]), x[place]);
  along = times(h[0], along);
  x[0] -= along;
  EACH_PLACE(1) x[place] -= times(h[place], along);
}

// The reflector in the form that `apply` takes, and what it leaves of x.
Real annihilate(const Number x[ORDER], out Number h[ORDER]) {
  const int exponent = max(size_exponent(x[1]), size_exponent(x[ORDER - 1]));
  Real squares = 0;
  EACH_PLACE(1) squares += squared_modulus(times_two_to(x[place], -exponent));
  const Reflector found = reflector_of(x[0], squares, exponent);
  h[0] = conjugate(found.tau);
  EACH_PLACE(1) h[place] = reflector_element(found, x[place]);
  return found.beta;
}

// A row times H is the conjugate of H^H times its conjugate.
Number sided(const Number z, const bool is_row) { return is_row ? conjugate(z) : z; }

// `steps` steps from row `first` of the window, which has `size` rows. The first of a sweep takes the `opening`.
void chase(const int first, const int steps, const int size, const bool opens) {
  const int self = int(gl_LocalInvocationID.x);
  [[dont_unroll]] for (int step = 0; step < steps; step++) {
    const int k = first + step;
    const bool is_opening = opens && step == 0;
    Number h[ORDER], x[ORDER];
    Real beta;
    if (self < size) {
      EACH_PLACE(0) x[place] = is_opening ? opening[place] : window[(k + place) * PITCH + max(k - 1, 0)];
      beta = annihilate(x, h);
    }
    [[dont_unroll]] for (int side = 0; side < 2; side++) {
      const bool is_row = side == 1;
      const int start = is_row ? self * PITCH + k : k * PITCH + self, stride = is_row ? 1 : PITCH;
      if (self < size && (is_row ? self <= k + ORDER : self >= k)) {
        EACH_PLACE(0) x[place] = sided(window[start + place * stride], is_row);
        apply(h, x);
        EACH_PLACE(0) window[start + place * stride] = sided(x[place], is_row);
      }
      // All have read the bulge by now.
      if (is_row && self == 0) {
        EACH_PLACE(0) reflectors[step * ORDER + place] = h[place];
        const int head = k * PITCH + k - 1;
        if (k > 0) {
          window[head] = is_opening ? window[head] - times(h[0], window[head]) : as_number(beta);
          EACH_PLACE(1) window[head + place * PITCH] = Number(0);
        }
      }
      barrier();
    }
  }
}

// The reflectors of `chase`, along `count` elements of a line.
void follow(const uvec2 data, const int start, const int stride, const int steps, const int count, const bool is_row) {
  Number h[ORDER], x[ORDER], ahead[ITEMS];
  EACH_PLACE(1) x[place] = sided(read_number(data, start + (place - 1) * stride), is_row);
  [[dont_unroll]] for (int done = 0; done < steps; done += int(ITEMS)) {
    EACH_ITEM ahead[item] = read_number(data, start + min(done + int(item) + ORDER - 1, count - 1) * stride);
    EACH_ITEM if (done + int(item) < steps) {
      const int step = done + int(item);
      EACH_PLACE(1) x[place - 1] = x[place];
      x[ORDER - 1] = step + ORDER <= count ? sided(ahead[item], is_row) : Number(0);
      EACH_PLACE(0) h[place] = reflectors[step * ORDER + place];
      apply(h, x);
      write_number(data, start + step * stride, sided(x[0], is_row));
    }
  }
  EACH_PLACE(1) if (steps + place <= count) write_number(data, start + (steps + place - 1) * stride, sided(x[place], is_row));
}

// The first row of the last block that has not split.
int deflate(const int end) {
  int low = -1;
  EACH_INDEX(k, 1, end) low = is_negligible(k, end) ? k : low;
  low = elect(low);
  if (low > 0 && gl_LocalInvocationID.x == 0)
    write_number(p.h, matrix + low * p.n + low - 1, Number(0));
  meet();
  return max(low, 0);
}

// For a block that has stalled: drops what is small beside the whole matrix, and not only beside its neighbours.
void split_by_norm(const int low, const int end, const Real size) {
  EACH_INDEX(k, low + 1, end) if (size_at(k, k - 1) <= EPSILON * size) write_number(p.h, matrix + k * p.n + k - 1, Number(0));
  meet();
}

// Sets the `opening`, and returns its row.
int open_sweep(const int low, const int end, const int sweeps) {
  const Complex shift = choose_shift(low, end - 1, sweeps);
  int best = -1;
  Number column[ORDER], best_column[ORDER];
  EACH_INDEX(m, low, end - ORDER + 1) {
    first_column(m, shift, column);
    if (may_start(max(m, 1), column) || m == low) {
      best = m;
      best_column = column;
    }
  }
  const int row = elect(best);
  if (row == best)
    EACH_PLACE(0) opening[place] = best_column[place];
  return row;
}

void main() {
  const int n = p.n, b = int(min(WORKGROUP_INDEX, p.batch - 1));
  matrix = b * n * n;
  int end = n - int_at(p.progress, 4 * b), sweeps = int_at(p.progress, 4 * b + 1);
  int low = int_at(p.progress, 4 * b + 2), bulge = int_at(p.progress, 4 * b + 3);
  const uint turns = WORKGROUP_INDEX < p.batch && end > 1 ? p.turns : 0;
  [[dont_unroll]] for (uint turn = 0; turn < turns && end > 1; turn++) {
    const bool opens = bulge == 0;
    if (opens) {
      if (sweeps >= p.stalled)
        split_by_norm(low, end, load_real(p.sizes, b));
      low = deflate(end);
      if (end - low < ORDER) {
        end = low;
        sweeps = 0;
        continue;
      }
      bulge = open_sweep(low, end, ++sweeps);
    }
    const int top = max(bulge - 1, low), size = min(WINDOW, end - top), corner = matrix + top * n + top;
    const int steps = min(end - 1, top + WINDOW - ORDER) - bulge;
    // A border of zeros lets the last step of a real sweep be like the others.
    const int bordered = min(size + 1, WINDOW);
    EACH_INDEX(cell, 0, bordered * WINDOW) {
      const int i = cell / WINDOW, j = cell % WINDOW;
      const Number value = read_number(p.h, corner + min(i, size - 1) * n + min(j, size - 1));
      window[i * PITCH + j] = max(i, j) < size ? value : Number(0);
    }
    barrier();
    chase(bulge - top, steps, size, opens);
    EACH_INDEX(cell, 0, size * WINDOW) {
      const int i = cell / WINDOW, j = cell % WINDOW;
      if (j < size)
        write_number(p.h, corner + i * n + j, window[i * PITCH + j]);
    }

    const int right = (p.vectors != 0 ? n : end) - top - size, above = p.vectors != 0 ? top : top - low;
    EACH_INDEX(line, 0, right + above + (p.vectors != 0 ? n : 0)) {
      const int of_z = line - right - above, row = top - 1 - (line - right);
      const bool is_above = line >= right && of_z < 0;
      const int start = is_above ? row * n + bulge : bulge * n + (line < right ? top + size + line : of_z);
      follow(of_z < 0 ? uvec2(p.h) : uvec2(p.z), matrix + start, is_above ? 1 : n, steps, end - bulge, line >= right);
    }
    bulge = bulge + steps < end - 1 ? bulge + steps : 0;
    meet();
  }

  if (turns == 0 || gl_LocalInvocationID.x != 0)
    return;
  int_at(p.progress, 4 * b) = n - end;
  int_at(p.progress, 4 * b + 1) = sweeps;
  int_at(p.progress, 4 * b + 2) = low;
  int_at(p.progress, 4 * b + 3) = bulge;
  if (p.is_last != 0 && end > 1)
    report_linalg(p.faults);
}
