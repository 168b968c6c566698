// SU(3) links in 18, 12 or 8 reals, all in [-1, 1].
//
// 12 keeps two rows. 8 works on the rows a = row 1, b = row 0 and c = -row 2, which puts its singular point,
// |a0| = 1, far from the unit link. It keeps a1, a2, b0, and tan(arg / 4) of a0 and of c0: unlike the angle itself,
// that gives back the phase with no trigonometric function.
#pragma once

#include "algebra/su3.hpp"

namespace kdslash {

KDSLASH_INLINE double quarter_tangent(const Complex<double>& z) { return std::tan(std::atan2(z.im, z.re) / 4); }

// The number with |z|^2 = square and tan(arg z / 4) = t, whose phase is (1 + i t)^4 / (1 + t^2)^2.
template <class Real>
KDSLASH_INLINE Complex<Real> from_quarter_tangent(const Real& square, const Real& t) {
  const Real length = 1 + t * t;
  const Real re = 2 - length;
  const Real length2 = length * length;
  const Real clamped = larger(Real{}, square);
  const Real factor = clamped * reciprocal_root(clamped * length2 * length2 + broadcast<Real>(1e-36));
  return {factor * (2 * re * re - length2), factor * (4 * t * re)};
}

template <int reals>
KDSLASH_INLINE Array<double, reals> compress(const Link& u) {
  if constexpr (reals == 8) {
    return {{quarter_tangent(u(1, 0)), quarter_tangent(-u(2, 0)), u(1, 1).re, u(1, 1).im, u(1, 2).re, u(1, 2).im,
             u(0, 0).re, u(0, 0).im}};
  } else {
    const auto all = to_reals(u);
    Array<double, reals> kept;
    KDSLASH_UNROLL
    for (int i = 0; i < reals; ++i) kept[i] = all[i];
    return kept;
  }
}

template <class Real, std::size_t reals>
KDSLASH_INLINE Matrix<Real> expand(const Array<Real, reals>& r) {
  Matrix<Real> u;
  if constexpr (reals == 8) {
    const Complex<Real> a1 = {r[2], r[3]};
    const Complex<Real> a2 = {r[4], r[5]};
    const Complex<Real> b0 = {r[6], r[7]};
    const Real n = abs2(a1) + abs2(a2);
    const Complex<Real> a0 = from_quarter_tangent<Real>(1 - n, r[0]);
    const Complex<Real> c0 = from_quarter_tangent<Real>(n - abs2(b0), r[1]);
    const Real inverse = reciprocal(n);
    const Complex<Real> b = inverse * b0;
    const Complex<Real> c = inverse * c0;
    const Complex<Real> ab = conj(a0) * b;
    const Complex<Real> ac = conj(a0) * c;
    u = {{{b0, -conj(c * a2), conj(c * a1), a0, a1, a2, -c0, -conj(b * a2), conj(b * a1)}}};
    u(0, 1).add(-ab, a1);
    u(0, 2).add(-ab, a2);
    u(2, 1).add(ac, a1);
    u(2, 2).add(ac, a2);
  } else {
    KDSLASH_UNROLL
    for (int i = 0; i < int{reals} / 2; ++i) u[i] = {r[2 * i], r[2 * i + 1]};
    if constexpr (reals == 12) complete_rows(u);
  }
  return u;
}

}  // namespace kdslash
