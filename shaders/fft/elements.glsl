// How a pass of an FFT reads and writes the points of a line. Padding, conjugates, scaling, Hermitian symmetry, the
// twiddles between passes and Bluestein's chirps all happen here, so none costs a trip through memory.
//
// A line may be a part of a longer one: its point i then has the position `start + i * step` in that.
#ifndef FFT_ELEMENTS_GLSL
#define FFT_ELEMENTS_GLSL

#include "lib/indexing.glsl"
#include "linalg/numbers.glsl"

// The points of the complex transform that a workgroup computes.
layout(constant_id = 2) const uint LENGTH = 1;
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
// Whether a line's points are neighbours in memory, and in the longer line.
layout(constant_id = 39) const bool SOURCE_DENSE = false;
layout(constant_id = 40) const bool TARGET_DENSE = false;

// Unlike `load_number`, a load through this tells the driver that nothing writes there.
#ifdef C128
layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Table { Complex entries[]; };
#else
layout(buffer_reference, std430, buffer_reference_align = 8) readonly buffer Table { Complex entries[]; };
#endif

layout(push_constant) uniform Push {
  Source source; // its lowest address, which is `origin` elements before its first
  Target target;
  Axes lines; // for each: its offsets in the source and the target, and its starts in them
  Table table;
  Complex scale; // of each part, so it may conjugate too
  // Places in the table. The first two are equal, which a driver must not know: it would keep the twiddles of a
  // convolution's first transform in registers for the second.
  uint twiddles, twiddles_again, circle, source_factors, target_factors, spectrum;
  uint line_count, origin;
  uint source_pitch, source_stride, source_step, target_pitch, target_stride, target_step;
  uint available, inputs, outputs, period, circle_shift;
  bool conjugates_source;
} p;

#define SOURCE_STRIDE (SOURCE_DENSE ? 1 : p.source_stride)
#define SOURCE_STEP (SOURCE_DENSE || TWIDDLED ? 1 : p.source_step)
#define TARGET_STRIDE (TARGET_DENSE ? 1 : p.target_stride)
#define TARGET_STEP (TARGET_DENSE ? 1 : p.target_step)

// An index in two terms. The legs of a butterfly share the first, and the second is the same in every invocation.
// Where that is a constant, it becomes a part of the instruction and the address costs nothing.
#define Index uvec2
uint sum_of(const Index i) { return i.x + i.y; }

#define AT(pointer, i, size, is_constant) \
  (is_constant) ? advance(uvec2(pointer), int((i).x), size) : uvec2(pointer), (is_constant) ? (i).y : sum_of(i), size
#define number_at(pointer, i, is_constant) decode_number(load_nth(AT(pointer, i, NUMBER_SIZE, is_constant)))
#define real_at(pointer, i, is_constant) decode_real(load_nth(AT(pointer, i, REAL_SIZE, is_constant)))

void write_number(const Index i, const Complex z) {
  store_nth(AT(p.target, i, NUMBER_SIZE, TARGET_DENSE), encode_number(z));
}
void write_real(const Index i, const Real x) { store_nth(AT(p.target, i, REAL_SIZE, TARGET_DENSE), encode_real(x)); }

Complex table_entry(const uint part, const uint i) { return p.table.entries[part + i]; }
Complex table_entry(const uint part, const Index i) {
  return Table(advance(uvec2(p.table), int(part + i.x), NUMBER_SIZE)).entries[i.y];
}

struct Line {
  uint offset, start;
};

// A root of unity of a high order. The table has the angle of the first root, and then every 2^circle_shift-th root.
// The angle that is left is below 2 pi / 512, so a short Taylor series gives its root, less 1, to well within an ulp.
Complex root_of_unity(const uint power) {
  const Complex coarse = table_entry(p.circle + 1, power >> p.circle_shift);
  const Real x = table_entry(p.circle, 0).x * Real(power & (1u << p.circle_shift) - 1), s = x * x;
#ifdef C128
  const Complex rest = Complex(s * (-0.5lf + s * (1.0lf / 24 - s * (1.0lf / 720))),
                               x * (-1.0lf + s * (1.0lf / 6 - s * (1.0lf / 120))));
#else
  const Complex rest = Complex(s * -0.5, x * (-1.0 + s * (1.0 / 6)));
#endif
  return coarse + times(coarse, rest);
}

bool is_own_mirror(const uint position) { return position == 0 || 2 * position == p.period; }

// The source's point at a position that is in memory, unless it is padding.
Complex fetch(const Line line, const Index wanted) {
  const uint position = sum_of(wanted);
  const Index held = PADDED ? Index(min(position, p.available - 1), 0) : wanted;
  const Index index = Index(line.offset, 0) + held * SOURCE_STRIDE;
  const bool is_constant = SOURCE_DENSE && !PADDED && !SOURCE_FACTORS && SOURCE != HERMITIAN_POINTS;
  Complex z;
  if (SOURCE == REAL_POINTS) {
    z = Complex(real_at(p.source, index, is_constant), 0);
  } else {
    z = number_at(p.source, index, is_constant);
    if (TWIDDLED)
      z = times(z, root_of_unity(line.start * position));
    else if (p.conjugates_source)
      z.y = -z.y;
    if (SOURCE == HERMITIAN_POINTS && is_own_mirror(position))
      z.y = 0;
  }
  return PADDED && position >= p.available ? Complex(0) : z;
}

// With a and b the sum and the difference of two points half a period apart, a + i b exp(-2 pi i k / period).
// That joins the spectra of a sequence's even and odd points; with -b, it parts them. These roots follow the twiddles.
Complex joined(const Complex a, const Complex b, const Index k) {
  const Complex turned = times(b, table_entry(p.twiddles + LENGTH, k));
  return a + Complex(-turned.y, turned.x);
}

// The mean of two points, which cannot overflow. Without `precise`, NVIDIA's driver adds first and halves after.
Complex midpoint(const Complex a, const Complex b) {
  precise const Complex mean = fma(Complex(0.5), a, 0.5 * b);
  return mean;
}

// Point i of the complex transform that the workgroup computes.
Complex read_point(const Line line, const Index i) {
  const Index start = Index(TWIDDLED ? 0 : line.start, 0), wanted = start + i * SOURCE_STEP;
  const Index position = SOURCE_FACTORS ? Index(min(sum_of(wanted), p.inputs - 1), 0) : wanted;
  const uint k = sum_of(position);
  Complex z;
  if (HALVED && SOURCE == HERMITIAN_POINTS) {
    const Complex a = fetch(line, position), b = conjugate(fetch(line, Index(p.period / 2 - k, 0)));
    z = joined(a + b, a - b, position);
  } else if (HALVED && PAIRED) {
    z = number_at(p.source, Index(line.offset / 2, 0) + position, !SOURCE_FACTORS);
  } else if (HALVED) {
    const Index even = 2 * position - start;
    z = Complex(fetch(line, even).x, fetch(line, even + Index(0, SOURCE_STEP)).x);
  } else if (SOURCE == HERMITIAN_POINTS) {
    z = fetch(line, Index(min(k, p.period - k), 0));
    z.y = 2 * k > p.period ? -z.y : z.y;
    // Bluestein's algorithm sums over half of a Hermitian sequence, and takes twice the real part.
    if (SOURCE_FACTORS && is_own_mirror(k))
      z.x *= 0.5;
  } else {
    z = fetch(line, position);
  }
  if (SOURCE_FACTORS)
    z = sum_of(wanted) == k ? times(z, table_entry(p.source_factors, k)) : Complex(0);
  return z;
}

Index target_position(const Line line, const Index i) { return Index(line.start, 0) + i * TARGET_STEP; }

bool is_wanted(const Line line, const Index i) {
  return !TARGET_FACTORS || sum_of(target_position(line, i)) < p.outputs;
}

Complex with_target_factor(const Line line, const Index i, const Complex z) {
  return times(conjugate(z), table_entry(p.target_factors, min(sum_of(target_position(line, i)), p.outputs - 1)));
}

void write_point(const Line line, const Index i, const Complex value) {
  const Index offset = Index(line.offset, 0), position = target_position(line, i);
  const uint k = sum_of(position);
  Complex z = value * p.scale;
  if (TARGET == HERMITIAN_POINTS && is_own_mirror(k))
    z.y = 0;
  if (TARGET == REAL_POINTS && PAIRED) {
    write_number(offset / 2 + i, z);
  } else if (TARGET == REAL_POINTS) {
    const Index index = offset + target_position(line, HALVED ? 2 * i : i) * TARGET_STRIDE;
    write_real(index, z.x);
    if (HALVED)
      write_real(index + Index(0, TARGET_STEP * TARGET_STRIDE), z.y);
  } else if (TARGET == COMPLEX_POINTS || HALVED || 2 * k <= p.period) {
    write_number(offset + position * TARGET_STRIDE, z);
  } else if (2 * line.start % FIRST_LENGTH != 0) {
    // The line that has this point's mirror image was left out.
    store_number(p.target, line.offset + (p.period - k) * TARGET_STRIDE, conjugate(z));
  }
}

#endif
