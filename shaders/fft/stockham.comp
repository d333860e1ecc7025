#version 460
// One pass of an FFT: forward DFTs of LENGTH points, by Stockham's self-sorting algorithm with mixed radices.
//
// A workgroup takes LINES lines, and gives each THREADS invocations. In each stage an invocation holds whole
// butterflies in registers. The first stage reads them from memory and the last writes them there, and between two
// stages they change hands through shared memory. Neighbouring invocations take neighbouring points of one line,
// or, ACROSS, the same point of neighbouring lines, whichever lie closer in memory.
//
// With CONVOLVES it transforms, multiplies by a spectrum and transforms again, for Bluestein's algorithm. The first
// and the last radix are then equal, so that the points stay in their registers in between.
// variants: c64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "fft/elements.glsl"

layout(local_size_x_id = 0) in;
layout(constant_id = 0) const uint INVOCATIONS = 1;
layout(constant_id = 1) const uint THREADS = 1;
// The most points that an invocation holds.
layout(constant_id = 3) const uint POINTS = 32;
// From one line to the next in shared memory.
layout(constant_id = 4) const uint PITCH = 1;
layout(constant_id = 5) const bool SOURCE_ACROSS = false;
layout(constant_id = 6) const bool TARGET_ACROSS = false;
layout(constant_id = 7) const bool CONVOLVES = false;
// The points after so many are zero in the source, or unwanted in the target.
layout(constant_id = 8) const uint READ = 1;
layout(constant_id = 9) const uint WRITTEN = 1;
// Whether the lines are whole and evenly spaced, by the pitches, so that no table of them is needed.
layout(constant_id = 27) const bool FLAT = false;
layout(constant_id = 10) const uint LAST_RADIX = 1;

// Each stage has a radix, or 1, and a hook for its butterfly. Against bank conflicts, the points that it gets lie in
// shared memory with a gap after each block.
layout(constant_id = 11) const uint RADIX0 = 1;
void butterfly0(const uint at, const uint step) {}
#define DECLARE_STAGE(s, id)                            \
  layout(constant_id = id) const uint RADIX##s = 1;     \
  layout(constant_id = id + 1) const uint BLOCK##s = 1; \
  layout(constant_id = id + 2) const uint GAP##s = 0;   \
  void butterfly##s(const uint at, const uint step) {}
DECLARE_STAGE(1, 12) DECLARE_STAGE(2, 15) DECLARE_STAGE(3, 18) DECLARE_STAGE(4, 21) DECLARE_STAGE(5, 24)

#include "fft/butterflies.glsl"

const uint LINES = INVOCATIONS / THREADS;
const bool UNTANGLES = HALVED && TARGET == HERMITIAN_POINTS;
// The real parts pass through it, and then the imaginary ones. Its size bounds the workgroups that a core runs at
// once, and so the loads in flight, which matters more than the barriers that this adds.
shared Real staged[LINES * PITCH];

// An invocation's line within the workgroup, and its number within that line.
struct Seat {
  uint line, thread;
};

Seat seat_of(const bool across) {
  const uint id = gl_LocalInvocationID.x;
  return across ? Seat(id % LINES, id / LINES) : Seat(id / THREADS, id % THREADS);
}

// It has the source's until the first exchange, and then the target's.
Seat seat;

// Over an invocation's butterflies. Leg r of butterfly j takes point j + r * LENGTH / radix, in v[q * radix + r].
#define EACH_BUTTERFLY(radix) EACH(q, (LENGTH / (radix) + THREADS - 1) / THREADS)

bool has_butterfly(const uint q, const uint radix) {
  return (q + 1) * THREADS <= LENGTH / radix || seat.thread + q * THREADS < LENGTH / radix;
}

// An invocation that has none repeats the last, and keeps the result to itself.
Index butterfly_of(const uint q, const uint radix) {
  const Index j = Index(seat.thread, q * THREADS);
  return (q + 1) * THREADS <= LENGTH / radix ? j : Index(min(sum_of(j), LENGTH / radix - 1), 0);
}

// Hands the results of a stage to the next, and twiddles them. `done` is the length of the transforms that they
// are the results of.
void exchange(const uint twiddles, const uint done, const uint radix, const uint next, const uint block,
              const uint gap) {
  const uint span = done / radix, apart = LENGTH / next + LENGTH / next / block * gap;
  const Seat giver = seat;
  EACH(part, 2) {
    if (CONVOLVES || span > 1 || part > 0)
      barrier();
    seat = giver;
    EACH_BUTTERFLY(radix) {
      const uint j = seat.thread + q * THREADS, first = j / span * done + j % span;
      const uint place = seat.line * PITCH + first + first / block * gap;
      if (has_butterfly(q, radix))
        EACH(r, radix) staged[place + r * span] = v[q * radix + r][part];
    }
    barrier();
    seat = seat_of(TARGET_ACROSS);
    EACH_BUTTERFLY(next) {
      const uint j = sum_of(butterfly_of(q, next)), place = seat.line * PITCH + j + j / block * gap;
      EACH(r, next) v[q * next + r][part] = staged[place + r * apart];
    }
  }
  EACH_BUTTERFLY(next) {
    const Index j = butterfly_of(q, next), k = done == LENGTH / next ? j : Index(sum_of(j) % done, 0);
    [[unroll]] for (uint r = 1; r < next; r++)
      v[q * next + r] = times(v[q * next + r], table_entry(twiddles, k + Index(0, r * done)));
  }
}

#define STAGE(s, before, done)                                           \
  if (RADIX##s > 1) {                                                    \
    exchange(twiddles, done, RADIX##before, RADIX##s, BLOCK##s, GAP##s); \
    EACH_BUTTERFLY(RADIX##s) butterfly##s(q * RADIX##s, 1);              \
  }

void transform(const uint twiddles) {
  EACH_BUTTERFLY(RADIX0) butterfly0(q * RADIX0, 1);
  STAGE(1, 0, RADIX0)
  STAGE(2, 1, RADIX0 * RADIX1)
  STAGE(3, 2, RADIX0 * RADIX1 * RADIX2)
  STAGE(4, 3, RADIX0 * RADIX1 * RADIX2 * RADIX3)
  STAGE(5, 4, RADIX0 * RADIX1 * RADIX2 * RADIX3 * RADIX4)
}

// Over the points that an invocation holds, as point i in v[at], among a line's first `count` or a few more.
#define EACH_POINT(radix, count, body)                                         \
  EACH_BUTTERFLY(radix) EACH(r, ((count) * (radix) + LENGTH - 1) / LENGTH) {   \
    const Index i = butterfly_of(q, radix) + Index(0, r * (LENGTH / (radix))); \
    const uint at = q * (radix) + r;                                           \
    body;                                                                      \
  }

// The spectrum of a real line from that of its pairs of points, in which points k and count - k give each other's.
void untangle(const uint count) {
  const uint base = seat.line * PITCH;
  Complex mirrors[POINTS];
  EACH(part, 2) {
    barrier();
    EACH_POINT(LAST_RADIX, WRITTEN, if (has_butterfly(q, LAST_RADIX)) staged[base + sum_of(i)] = v[at][part])
    barrier();
    EACH_POINT(LAST_RADIX, WRITTEN, {
      const uint k = sum_of(i);
      mirrors[at][part] = staged[base + (q + r == 0 && k == 0 || CONVOLVES && k >= count ? 0 : count - k)];
    })
  }
  EACH_POINT(LAST_RADIX, WRITTEN, {
    const Complex mirror = conjugate(mirrors[at]);
    v[at] = joined(midpoint(v[at], mirror), midpoint(-v[at], mirror),
                   CONVOLVES ? Index(min(sum_of(i), count - 1), 0) : i);
  })
}

// Lines past the last repeat it, and write nothing.
uint line_index() { return WORKGROUP_INDEX * LINES + seat.line; }

uvec4 line_place() {
  const uint line = min(line_index(), p.line_count - 1);
  return FLAT ? line * uvec4(p.source_pitch, p.target_pitch, 0, 0) : uvec4(locate(p.lines, line));
}

void main() {
  seat = seat_of(SOURCE_ACROSS);
  uvec4 place = line_place();
  const Line source = Line(p.origin + place.x, place.z);
  EACH(at, POINTS) v[at] = Complex(0);
  EACH_POINT(RADIX0, READ, v[at] = read_point(source, i))

  transform(p.twiddles);
  if (CONVOLVES) {
    EACH_POINT(RADIX0, LENGTH, v[at] = times(conjugate(v[at]), table_entry(p.spectrum, i)))
    transform(p.twiddles_again);
  }

  if (SOURCE_ACROSS != TARGET_ACROSS)
    place = line_place();
  const Line target = Line(place.y, place.w);
  const bool is_live = line_index() < p.line_count;
  if (TARGET_FACTORS)
    EACH_POINT(LAST_RADIX, WRITTEN, v[at] = with_target_factor(target, i, v[at]))
  if (UNTANGLES) {
    const uint count = CONVOLVES ? p.period / 2 : LENGTH;
    const Complex last = Complex(v[0].x - v[0].y, 0);
    untangle(count);
    if (is_live && seat.thread == 0)
      write_point(target, Index(count, 0), last);
  }
  if (is_live)
    EACH_POINT(LAST_RADIX, WRITTEN,
               if (has_butterfly(q, LAST_RADIX) && is_wanted(target, i)) write_point(target, i, v[at]))
}
