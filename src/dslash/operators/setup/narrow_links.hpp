// Links whose reals are small integers, for iterations that are corrected on the exact links.
//
// A record has the two links of a site along one axis: the forward one in the lower half of each word, and the backward
// one in the upper half. So a leg finds its own with one shift, even where its sense is a run-time value.
#pragma once

#include "algebra/su3.hpp"
#include "fields/records.hpp"

namespace kdslash {

template <Precision precision, int bits>
class NarrowLinks {
  using T = Scalar<precision>;
  using Word = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
  static constexpr int half_word = 4 * sizeof(Word);
  static constexpr int in_word = half_word / bits;  // reals of one link
  static constexpr int words = (18 + in_word - 1) / in_word;
  static constexpr int zero = 1 << (bits - 1);  // as it is stored

 public:
  using Store = Records<std::min(precision, Precision::Single), words, Span::Unit, 4>;

  KDSLASH_INLINE explicit NarrowLinks(Pack* data) : records_(data) {}

  // Their reals must be less than `zero` in size.
  KDSLASH_INLINE void store(int index, int axis, const Link& forward, const Link& backward) const {
    Array<Word, words> record = {};
    KDSLASH_UNROLL
    for (int i = 0; i < 36; ++i) {
      const Complex<double> z = i < 18 ? forward[i / 2] : backward[i / 2 - 9];
      const auto number = static_cast<Word>(std::rint(i % 2 == 0 ? z.re : z.im) + zero);
      record[i % 18 / in_word] |= number << (i / 18 * half_word + i % 18 % in_word * bits);
    }
    records_.template put<1, Reuse::Likely>(index, kdslash::bit_cast<typename Store::template Words<1>>(record), axis);
  }

  // An integer needs no conversion: its bits, where they lie, become the mantissa of a float whose exponent makes the
  // lowest of them count 1.
  template <int lanes, Reuse reuse>
  KDSLASH_INLINE Matrix<Lanes<T, lanes>> load(int index, int side) const {
    constexpr int mantissa = std::numeric_limits<T>::digits - 1, bias = std::numeric_limits<T>::max_exponent - 1;
    const auto record = records_.template fetch<lanes, reuse>(index, side >> 1);
    Array<Lanes<T, lanes>, 18> reals;
    KDSLASH_UNROLL
    for (int i = 0; i < 18; ++i) {
      const int place = i % in_word * bits;
      const auto word = kdslash::bit_cast<Lanes<Word, lanes>>(record[i / in_word]) >> (side & 1) * half_word;
      const Word mask = Word{2 * zero - 1} << place, exponent = Word(bias + mantissa - place) << mantissa;
      reals[i] = kdslash::bit_cast<Lanes<T, lanes>>(mask_and_set(word, mask, exponent)) -
                 T((Word{1} << (mantissa - place)) + zero);
    }
    return {to_complex<Lanes<T, lanes>, 9>(reals)};
  }

 private:
  Store records_;
};

}  // namespace kdslash
