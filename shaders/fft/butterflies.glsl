// Forward DFTs of a few points in registers. `dftN(at, step)` transforms v[at], v[at + step], ... in place and in
// natural order. Every index is a constant once the driver has inlined and unrolled.
#ifndef FFT_BUTTERFLIES_GLSL
#define FFT_BUTTERFLIES_GLSL

#include "fft/roots.glsl"

// The includer defines POINTS.
Complex v[POINTS];

#define EACH(i, count) [[unroll]] for (uint i = 0; i < (count); i++)
#define LEG(i) v[at + (i) * step]

Complex times_minus_i(const Complex z) { return Complex(z.y, -z.x); }

void dft2(const uint at, const uint step) {
  const Complex a = LEG(0), b = LEG(1);
  LEG(0) = a + b;
  LEG(1) = a - b;
}

void dft4(const uint at, const uint step) {
  const Complex a = LEG(0) + LEG(2), b = LEG(0) - LEG(2), c = LEG(1) + LEG(3), d = times_minus_i(LEG(1) - LEG(3));
  LEG(0) = a + c;
  LEG(1) = b + d;
  LEG(2) = a - c;
  LEG(3) = b - d;
}

// Points k and N - k share their cosines, and but for the sign their sines.
#define ODD_PRIME(N)                                                                  \
  void dft##N(const uint at, const uint step) {                                       \
    const Complex first = LEG(0), roots[] = ROOTS_##N;                                \
    Complex sums[N / 2], differences[N / 2];                                          \
    EACH(j, N / 2) {                                                                  \
      sums[j] = LEG(j + 1) + LEG(N - 1 - j);                                          \
      differences[j] = times_minus_i(LEG(j + 1) - LEG(N - 1 - j));                    \
      LEG(0) += sums[j];                                                              \
    }                                                                                 \
    EACH(k, N / 2) {                                                                  \
      Complex even = first + roots[k].x * sums[0], odd = roots[k].y * differences[0]; \
      EACH(j, N / 2 - 1) {                                                            \
        const uint turn = (j + 2) * (k + 1) % N;                                      \
        const Complex root = roots[min(turn, N - turn) - 1];                          \
        even += root.x * sums[j + 1];                                                 \
        odd += (turn > N / 2 ? -root.y : root.y) * differences[j + 1];                \
      }                                                                               \
      LEG(k + 1) = even + odd;                                                        \
      LEG(N - 1 - k) = even - odd;                                                    \
    }                                                                                 \
  }
ODD_PRIME(3) ODD_PRIME(5) ODD_PRIME(7) ODD_PRIME(11) ODD_PRIME(13)
ODD_PRIME(17) ODD_PRIME(19) ODD_PRIME(23) ODD_PRIME(29) ODD_PRIME(31)

// z exp(-2 pi i k / 9), for k up to 4.
Complex turned9(const Complex z, const uint k) { return k == 0 ? z : times(z, conjugate(ROOTS_9[max(k, 1) - 1])); }

// z exp(-2 pi i k / 32), for k below 24.
Complex turned32(const Complex z, const uint k) {
  const Complex rest = k % 8 == 0 ? z : times(z, conjugate(ROOTS_32[max(k % 8, 1) - 1]));
  return k < 8 ? rest : k < 16 ? times_minus_i(rest) : -rest;
}

// N = A B, by Cooley and Tukey's algorithm, with the twiddles of a circle of ORDER points.
#define POWER(N, A, B, ORDER)                                               \
  void dft##N(const uint at, const uint step) {                             \
    EACH(b, B) dft##A(at + b * step, B * step);                             \
    Complex t[N];                                                           \
    EACH(i, N) t[i] = turned##ORDER(LEG(i), i / B * (i % B) * (ORDER / N)); \
    EACH(i, N) LEG(i) = t[i % A * B + i / A];                               \
    EACH(a, A) dft##B(at + a * step, A * step);                             \
  }
POWER(8, 2, 4, 32) POWER(9, 3, 3, 9) POWER(16, 4, 4, 32) POWER(32, 4, 8, 32)

// N = A B with no common factor, by Good and Thomas's algorithm, which needs no twiddles.
#define COPRIME(N, A, B)                                \
  void dft##N(const uint at, const uint step) {         \
    Complex t[N];                                       \
    EACH(i, N) t[i] = LEG((i / B * B + i % B * A) % N); \
    EACH(i, N) LEG(i) = t[i];                           \
    EACH(b, B) dft##A(at + b * step, B * step);         \
    EACH(a, A) dft##B(at + a * B * step, step);         \
    EACH(i, N) t[i] = LEG(i % A * B + i % B);           \
    EACH(i, N) LEG(i) = t[i];                           \
  }
COPRIME(6, 2, 3) COPRIME(10, 2, 5) COPRIME(12, 4, 3) COPRIME(14, 2, 7) COPRIME(15, 3, 5)

#endif
