// U ψ for a host's vectors, worked out one row of U at a time as the result is used.
//
// A half spinor fills 12 of AVX2's 16 registers, so it cannot be held together with its product. One row of the product
// takes the other four. So each row is added to the hop's sum before the next is begun, and each number of U is loaded
// once, straight from the field.
#pragma once

#include "algebra/su3.hpp"

namespace kdslash {

// U times each colour vector of ψ, not yet worked out. `Rows` is a Matrix, or the StoredRows of links.hpp.
template <class Rows, class Real, int count>
struct RowByRow {
  Rows u;
  const Vector<Real, count>& psi;
};

template <class Rows, class Real, int count, class Take>
KDSLASH_INLINE void for_each_element(const RowByRow<Rows, Real, count>& product, const Take& take) {
  constexpr int spins = count / 3;
  KDSLASH_UNROLL
  for (int row = 0; row < 3; ++row) {
    Vector<Real, spins> sums;
    KDSLASH_UNROLL
    for (int column = 0; column < 3; ++column) {
      const Complex<Real>& u = product.u(row, column);
      // u ψ = Re u ψ + Im u (i ψ), so only one part of u needs a register at a time. A sum begins with Im u, as it
      // does where a compiler fuses the products of `transport`.
      KDSLASH_UNROLL
      for (int step = 0; step < 2; ++step) {
        const int part = column == 0 ? 1 - step : step;
        Real factor = part == 0 ? u.re : u.im;
        in_register_now(factor);
        if constexpr (!std::is_same_v<Rows, Matrix<Real>>) product.u.prefetch_beside(6 * row + 2 * column + step);
        KDSLASH_UNROLL
        for (int spin = 0; spin < spins; ++spin) {
          const Complex<Real>& psi = product.psi[3 * spin + column];
          const bool begins = column == 0 && step == 0;
          if (begins) {
            sums[spin] = factor * psi;
          } else {
            sums[spin].add(factor, times_i(psi, part));
          }
          in_register_now(sums[spin].re);
          in_register_now(sums[spin].im);
          if (begins) sums[spin] = times_i(sums[spin]);
        }
      }
    }
    KDSLASH_UNROLL
    for (int spin = 0; spin < spins; ++spin) take(3 * spin + row, sums[spin]);
  }
}

// All of a product at once, for a caller that needs it whole.
template <class Real, int count>
KDSLASH_INLINE Vector<Real, count> worked_out(const Vector<Real, count>& product) {
  return product;
}

template <class Rows, class Real, int count>
KDSLASH_INLINE Vector<Real, count> worked_out(const RowByRow<Rows, Real, count>& product) {
  Vector<Real, count> result;
  for_each_element(product, [&](int i, const Complex<Real>& z) KDSLASH_INLINE_LAMBDA { result[i] = z; });
  return result;
}

}  // namespace kdslash
