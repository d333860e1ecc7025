// How a pass of an FFT reads and writes the points of a line. Padding, conjugates, scaling, Hermitian symmetry, the
// twiddles between passes and Bluestein's chirps all happen here, so none costs a trip through memory.
//
// A line may be a part of a longer one: its point i then has the position `start + i * step` in that.
#ifndef FFT_ELEMENTS_GLSL
#define FFT_ELEMENTS_GLSL

#include "lib/indexing.glsl"
#include "linalg/numbers.glsl"

// Of a Hermitian sequence of `period` points, only the positions up to period / 2 are in memory.
const uint COMPLEX_POINTS = 0, REAL_POINTS = 1, HERMITIAN_POINTS = 2;
layout(constant_id = 30) const uint SOURCE = COMPLEX_POINTS;
layout(constant_id = 31) const uint TARGET = COMPLEX_POINTS;
// Whether an even number of real points are transformed as half as many complex ones, and whether each such pair
// is aligned in memory as a complex number is.
layout(constant_id = 32) const bool HALVED = false;
layout(constant_id = 33) const bool PAIRED = false;
// Whether the source has only `available` positions, after which come zeros.
layout(constant_id = 34) const bool PADDED = false;
// Whether the source is the result of earlier passes. The line's start is then the power of its twiddles.
layout(constant_id = 35) const bool TWIDDLED = false;
// Whether only the first `inputs` positions are read, each times a factor; and whether only the first `outputs`
// are written, each conjugated and times a factor.
layout(constant_id = 36) const bool SOURCE_FACTORS = false;
layout(constant_id = 37) const bool TARGET_FACTORS = false;
// The length of the first pass of a real transform, which has left out the lines that mirror others.
layout(constant_id = 38) const uint FIRST_LENGTH = 1;

layout(push_constant) uniform Push {
  Source source; // its lowest address, which is `origin` elements before its first
  Target target;
  Axes lines; // for each: its offsets in the source and the target, and its starts in them
  Source table;
  Real scale;
  uint twiddles, circle, halves, source_factors, target_factors, spectrum; // places in the table
  uint line_count, origin, source_stride, source_step, target_stride, target_step;
  uint available, inputs, outputs, period, circle_shift;
  bool conjugates_source, conjugates_target;
} p;

#define table_entry(index) load_number(p.table, index)

struct Line {
  uint offset, start;
};

// A root of unity of a high order. The table has the angle of the first root, and then every 2^circle_shift-th root.
// The angle that is left is below 2 pi / 512, so a short Taylor series gives its root, less 1, to well within an ulp.
Complex root_of_unity(const uint power) {
  const Complex coarse = table_entry(p.circle + 1 + (power >> p.circle_shift));
  const Real x = table_entry(p.circle).x * Real(power & (1u << p.circle_shift) - 1), s = x * x;
#ifdef C128
  const Complex rest = Complex(s * (-0.5lf + s * (1.0lf / 24 - s * (1.0lf / 720))),
                               x * (-1.0lf + s * (1.0lf / 6 - s * (1.0lf / 120))));
#else
  const Complex rest = Complex(s * -0.5, x * (-1.0 + s * (1.0 / 6)));
#endif
  return coarse + times(coarse, rest);
}

bool is_own_mirror(const uint position) { return position == 0 || 2 * position == p.period; }

uint source_position(const Line line, const uint i) { return TWIDDLED ? i : line.start + i * p.source_step; }

Complex fetch(const Line line, const uint wanted) {
  const bool mirrored = SOURCE == HERMITIAN_POINTS && 2 * wanted > p.period;
  const uint position = mirrored ? p.period - wanted : wanted;
  const uint index = line.offset + (PADDED ? min(position, p.available - 1) : position) * p.source_stride;
  Complex z;
  if (SOURCE == REAL_POINTS) {
    z = Complex(load_real(p.source, index), 0);
  } else {
    z = load_number(p.source, index);
    if (TWIDDLED)
      z = times(z, root_of_unity(line.start * position));
    if (SOURCE == HERMITIAN_POINTS && is_own_mirror(position))
      z.y = 0;
    z.y = (!TWIDDLED && p.conjugates_source) != mirrored ? -z.y : z.y;
  }
  return PADDED && position >= p.available ? Complex(0) : z;
}

// With a and b the sum and the difference of two points half a period apart, a + i b exp(-2 pi i k / period).
// That joins the spectra of a sequence's even and odd points; with -b, it parts them.
Complex joined(const Complex a, const Complex b, const uint k) {
  const Complex turned = times(b, table_entry(p.halves + k));
  return a + Complex(-turned.y, turned.x);
}

// Point i of the complex transform that the workgroup computes.
Complex read_point(const Line line, const uint i) {
  const uint wanted = source_position(line, i);
  const uint position = SOURCE_FACTORS ? min(wanted, p.inputs - 1) : wanted;
  Complex z;
  if (!HALVED) {
    z = fetch(line, position);
    // Bluestein's algorithm sums over half of a Hermitian sequence, and takes twice the real part.
    if (SOURCE == HERMITIAN_POINTS && SOURCE_FACTORS && is_own_mirror(position))
      z.x *= 0.5;
  } else if (SOURCE == HERMITIAN_POINTS) {
    const Complex a = fetch(line, position), b = fetch(line, position + p.period / 2);
    z = joined(a + b, a - b, position);
  } else if (PAIRED) {
    z = load_number(p.source, line.offset / 2 + position);
  } else {
    const uint even = 2 * position - line.start;
    z = Complex(fetch(line, even).x, fetch(line, even + p.source_step).x);
  }
  if (SOURCE_FACTORS)
    z = wanted == position ? times(z, table_entry(p.source_factors + position)) : Complex(0);
  return z;
}

uint target_position(const Line line, const uint i) { return line.start + i * p.target_step; }

// What a point of the workgroup's transform is worth in the result.
Complex finished(const Line line, const uint i, const Complex z) {
  if (TARGET_FACTORS)
    return times(conjugate(z), table_entry(p.target_factors + min(target_position(line, i), p.outputs - 1)));
  return z;
}

bool is_wanted(const Line line, const uint i) { return !TARGET_FACTORS || target_position(line, i) < p.outputs; }

void write_point(const Line line, const uint i, const Complex value) {
  const uint wanted = target_position(line, i);
  Complex z = value * p.scale;
  if (TARGET == REAL_POINTS) {
    if (PAIRED) {
      store_number(p.target, line.offset / 2 + i, z);
      return;
    }
    const uint index = line.offset + (HALVED ? 2 * wanted - line.start : wanted) * p.target_stride;
    store_real(p.target, index, z.x);
    if (HALVED)
      store_real(p.target, index + p.target_step * p.target_stride, z.y);
    return;
  }
  const bool mirrored = TARGET == HERMITIAN_POINTS && !HALVED && 2 * wanted > p.period;
  z.y = p.conjugates_target != mirrored ? -z.y : z.y;
  if (TARGET == HERMITIAN_POINTS && is_own_mirror(wanted))
    z.y = 0;
  // A line that was not left out writes the mirror image itself.
  if (!mirrored || 2 * line.start % FIRST_LENGTH != 0)
    store_number(p.target, line.offset + (mirrored ? p.period - wanted : wanted) * p.target_stride, z);
}

#endif
