// Spinors, with component 3 * spin + colour, and the gamma matrices.
//
// Fields hold (u, l) = (R + L, R - L) / sqrt(2), where R and L are the halves with gamma_5 = 1 and -1 in the users'
// chiral basis, each with two spins. There gamma_t is diag(1, -1), gamma_5 exchanges u and l, and a spatial gamma is
// [[0, e], [e†, 0]], with e = -i sigma_1, i sigma_2 and -i sigma_3 for x, y and z.
#pragma once

#include "algebra/running_sum.hpp"

namespace kdslash {

template <class Real>
using Spinor = Vector<Real, 12>;
template <class Real>
using HalfSpinor = Vector<Real, 6>;

// u + l for chirality 0 and u - l for chirality 1: sqrt(2) times the spins that P+ or P- keeps.
template <class Real>
KDSLASH_INLINE HalfSpinor<Real> chiral_half(const Spinor<Real>& psi, int chirality) {
  HalfSpinor<Real> half;
  KDSLASH_UNROLL
  for (int i = 0; i < 6; ++i) half[i] = chirality == 0 ? psi[i] + psi[i + 6] : psi[i] - psi[i + 6];
  return half;
}

// Twice the spinor that has these chiral halves.
template <class Real>
KDSLASH_INLINE Spinor<Real> join_chiral(const HalfSpinor<Real>& plus, const HalfSpinor<Real>& minus) {
  Spinor<Real> psi;
  KDSLASH_UNROLL
  for (int i = 0; i < 6; ++i) {
    psi[i] = plus[i] + minus[i];
    psi[i + 6] = plus[i] - minus[i];
  }
  return psi;
}

// Between the DeGrand-Rossi basis and that of the fields, either way. Colour vectors have no basis to change.
template <int count>
KDSLASH_INLINE Vector<double, count> change_basis(const Vector<double, count>& psi) {
  if constexpr (count == 12) {
    Spinor<double> result;
    KDSLASH_UNROLL
    for (int i = 0; i < 6; ++i) {
      result[i] = M_SQRT1_2 * (psi[i] + psi[i + 6]);
      result[i + 6] = M_SQRT1_2 * (psi[i] - psi[i + 6]);
    }
    return result;
  } else {
    return psi;
  }
}

// Row `spin` of e has one entry, i^power in column `partner`.
template <int axis>
struct SpatialGamma {
  KDSLASH_INLINE static constexpr int partner(int spin) { return axis == 2 ? spin : 1 - spin; }
  KDSLASH_INLINE static constexpr int power(int spin) { return axis == 0 ? 3 : axis == 1 ? 2 * spin : 3 + 2 * spin; }
};

// psi[own] + i^power psi[other]. Every real of psi is too large by `bias`, which cancels from half of such sums and
// leaves the others in one step.
template <int bias, class Real>
KDSLASH_INLINE Complex<Real> plus_turned(const Spinor<Real>& psi, int own, int power, int other) {
  const Complex<Real> excess = {broadcast<Real>(bias), broadcast<Real>(bias)};
  return psi[own] - (excess + times_i(excess, power)) + times_i(psi[other], power);
}

// The projector of leg 2 mu is 1 - gamma_mu and that of leg 2 mu + 1 is 1 + gamma_mu. Each has rank two:
// (1 ± gamma) psi = (h, ±e† h) with h = u ± e l, and along t it is (2 u, 0) or (0, 2 l).
template <int leg>
struct Projector {
  static constexpr bool temporal = leg / 2 == 3;
  static constexpr int sign_power = leg % 2 == 0 ? 2 : 0;
  static constexpr int temporal_half = leg % 2 == 0 ? 6 : 0;
  using Gamma = SpatialGamma<leg / 2>;

  // Every real of the spinor is too large by `bias`.
  template <int bias, class AnySpinor>
  KDSLASH_INLINE static auto project(const AnySpinor& psi) {
    using Real = decltype(psi[0].re);
    const Complex<Real> excess = {broadcast<Real>(bias), broadcast<Real>(bias)};
    HalfSpinor<Real> h;
    KDSLASH_UNROLL
    for (int i = 0; i < 6; ++i) {
      const int lower = 6 + 3 * Gamma::partner(i / 3) + i % 3;
      const int power = Gamma::power(i / 3) + sign_power;
      h[i] = temporal ? psi[temporal_half + i] - excess : plus_turned<bias>(psi, i, power, lower);
    }
    return h;
  }

  // Adds `weight` times the spinor that h stands for. A host's product hands over its elements as it works them out.
  template <class Real, class Product>
  KDSLASH_INLINE static void accumulate(RunningSum<Real, 12>& sum, const Real& weight, const Product& h) {
    for_each_element(h, [&](int i, const Complex<Real>& z) KDSLASH_INLINE_LAMBDA { add_element(sum, weight, i, z); });
  }

 private:
  template <class Real>
  KDSLASH_INLINE static void add_element(RunningSum<Real, 12>& sum, const Real& weight, int i, const Complex<Real>& z) {
    if constexpr (temporal) {
      sum.add(temporal_half + i, weight + weight, z);
    } else {
      sum.add(i, weight, z);
      // e† has the inverse powers of i, and the 8 keeps them positive.
      sum.add(6 + 3 * Gamma::partner(i / 3) + i % 3, weight, times_i(z, 8 - Gamma::power(i / 3) - sign_power));
    }
  }
};

}  // namespace kdslash
