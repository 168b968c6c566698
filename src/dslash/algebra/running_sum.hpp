// The sum of a hop's legs, while they are being added.
//
// A host's registers cannot hold all of it beside a half spinor, and a compiler that is left to choose spills far more
// than it must. So the first elements are *held* in registers, and the others are added up where the result will lie.
#pragma once

#include <algorithm>

#include "algebra/complex.hpp"

namespace kdslash {

template <class Real, int count>
class RunningSum {
  // With 32 registers, the upper half of a spinor or all of a colour vector.
  static constexpr int held = is_vector<Real> && DeviceTraits::vector_registers == 32 ? std::min(count, 6) : 0;

 public:
  KDSLASH_INLINE explicit RunningSum(Vector<Real, count>& result) : result_(&result) {
    KDSLASH_UNROLL
    for (int i = 0; i < count; ++i) element(i).re = element(i).im = Real{};
  }

  KDSLASH_INLINE void add(int i, const Real& weight, const Complex<Real>& z) {
    element(i).add(weight, z);
    if (i >= held) return;
    // Else the compiler puts the addition off, and spills its terms.
    in_register_now(held_[i].re);
    in_register_now(held_[i].im);
  }

  // Changes no result. It leaves the rest of a host's sum in memory, and keeps AMD's compiler from loading for more
  // than a few legs ahead.
  template <int number>
  KDSLASH_INLINE void end_leg() {
    if constexpr (is_vector<Real>) result_ = &in_memory(*result_);
    if constexpr ((number + 1) % (count > 3 ? 2 : 4) == 0) finish_before_next_load<count>(*result_);
  }

  // Completes the result.
  KDSLASH_INLINE void finish() {
    KDSLASH_UNROLL
    for (int i = 0; i < held; ++i) (*result_)[i] = {held_[i].re, held_[i].im};
  }

 private:
  KDSLASH_INLINE Complex<Real>& element(int i) { return i < held ? held_[i] : (*result_)[i]; }

  Vector<Real, std::max(held, 1)> held_;
  Vector<Real, count>* result_;
};

}  // namespace kdslash
