// Fractions of WORDS 32-bit words, the least significant first, for the few places where even a Pair
// is too coarse. Arithmetic on them is modulo 1.

#define Words uint[K(WORDS)]
#define EACH_WORD(i) [[unroll]] for (int i = 0; i < K(WORDS); i++)

// x 2^shift, for a small x that is not negative.
Words words_of(const Real x, const int shift) {
  Words words;
  precise Real rest = shifted_far(x, shift);
  EACH_WORD(i) {
    rest = (rest - floor(rest)) * 4294967296.0;
    words[K(WORDS) - 1 - i] = uint(rest);
  }
  return words;
}

// Between -1/2 and 1/2. Pieces of 16 bits convert exactly, so the leading ones of a small negative
// value cancel exactly.
Pair signed_value(const Words words) {
  Pair value = Pair(Real(int(words[K(WORDS) - 1]) >> 16) / 65536, 0);
  [[unroll]] for (int i = 1; i < 2 * K(WORDS); i++) {
    const uint word = words[K(WORDS) - 1 - i / 2];
    const Pair sum = ordered_sum(value.x, shifted(Real(i % 2 == 0 ? word >> 16 : word & 0xffffu), -16 * (i + 1)));
    value = Pair(sum.x, value.y + sum.y);
  }
  return value;
}

Words difference(Words a, const Words b) {
  uint borrow = 0;
  EACH_WORD(i) {
    uint first, second;
    a[i] = usubBorrow(usubBorrow(a[i], b[i], first), borrow, second);
    borrow = first + second;
  }
  return a;
}

// Adds a multiple of `a` to `sum`, and returns the word that overflows.
uint add_multiple(inout Words sum, const Words a, const uint factor) {
  uint carried = 0;
  EACH_WORD(i) {
    uint high, low, first, second;
    umulExtended(a[i], factor, high, low);
    sum[i] = uaddCarry(uaddCarry(low, carried, first), sum[i], second);
    carried = high + first + second;
  }
  return carried;
}

Words multiple(const Words a, const uint factor) {
  Words sum;
  EACH_WORD(i) sum[i] = 0;
  add_multiple(sum, a, factor);
  return sum;
}

Words shifted_down(Words a, const uint top) {
  EACH_WORD(i) a[i] = i + 1 < K(WORDS) ? a[min(i + 1, K(WORDS) - 1)] : top;
  return a;
}

// Unrolled, this takes drivers seconds to compile.
Words product(const Words a, Words b) {
  Words sum = multiple(a, 0);
  [[dont_unroll]] for (int i = 0; i < K(WORDS); i++) {
    const uint overflow = add_multiple(sum, a, b[0]);
    sum = shifted_down(sum, overflow);
    b = shifted_down(b, 0);
  }
  return sum;
}
