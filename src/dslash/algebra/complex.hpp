// Complex numbers over any Real, written so that each product-sum is a chain of fused multiply-adds.
#pragma once

#include <complex>

#include "algebra/real.hpp"

namespace kdslash {

template <class Real>
struct alignas(sizeof(Real) <= 8 ? 2 * sizeof(Real) : sizeof(Real)) Complex {
  Real re;
  Real im;

  KDSLASH_INLINE friend Complex operator+(const Complex& a, const Complex& b) { return {a.re + b.re, a.im + b.im}; }
  KDSLASH_INLINE friend Complex operator-(const Complex& a, const Complex& b) { return {a.re - b.re, a.im - b.im}; }
  KDSLASH_INLINE friend Complex operator-(const Complex& a) { return {-a.re, -a.im}; }
  KDSLASH_INLINE friend Complex operator*(const Real& a, const Complex& b) { return {a * b.re, a * b.im}; }
  KDSLASH_INLINE friend Complex operator*(const Complex& a, const Complex& b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }

  // Adds a b.
  KDSLASH_INLINE void add(const Real& a, const Complex& b) {
    re += a * b.re;
    im += a * b.im;
  }
  KDSLASH_INLINE void add(const Complex& a, const Complex& b) {
    re += a.re * b.re;
    re -= a.im * b.im;
    im += a.re * b.im;
    im += a.im * b.re;
  }
};

template <class Real>
KDSLASH_INLINE Complex<Real> conj(const Complex<Real>& a) {
  return {a.re, -a.im};
}

template <class Real>
KDSLASH_INLINE Real abs2(const Complex<Real>& a) {
  return a.re * a.re + a.im * a.im;
}

KDSLASH_INLINE Complex<double> operator/(const Complex<double>& a, const Complex<double>& b) {
  // The square of b itself may be out of range.
  const double scale = 1 / (magnitude(b.re) + magnitude(b.im));
  return scale / abs2(scale * b) * (a * conj(scale * b));
}

// i^power a
template <class Real>
KDSLASH_INLINE Complex<Real> times_i(const Complex<Real>& a, int power = 1) {
  switch (power & 3) {
    case 0:
      return a;
    case 1:
      return {-a.im, a.re};
    case 2:
      return -a;
    default:
      return {a.im, -a.re};
  }
}

template <class To, class From>
KDSLASH_INLINE Complex<To> convert(const Complex<From>& a) {
  if constexpr (std::is_same_v<To, From>) {
    return a;
  } else {
    return {broadcast<To>(a.re), broadcast<To>(a.im)};
  }
}

// A real or complex coefficient, in every lane.
template <class Real, class Coefficient>
KDSLASH_INLINE auto spread(const Coefficient& value) {
  if constexpr (std::is_arithmetic_v<Coefficient>) {
    return broadcast<Real>(value);
  } else {
    return convert<Real>(value);
  }
}

template <class Real>
Complex<Real> to_kernel(std::complex<double> z) {
  return convert<Real>(Complex<double>{z.real(), z.imag()});
}

template <class Real, int count>
struct Vector : Array<Complex<Real>, count> {};

// For large vectors, `{}` becomes a call of memset.
template <class Real, int count>
KDSLASH_INLINE Vector<Real, count> zeros() {
  Vector<Real, count> v;
  KDSLASH_UNROLL
  for (int i = 0; i < count; ++i) v[i].re = v[i].im = Real{};
  return v;
}

template <class To, class From, int count>
KDSLASH_INLINE Vector<To, count> convert(const Vector<From, count>& v) {
  Vector<To, count> result;
  KDSLASH_UNROLL
  for (int i = 0; i < count; ++i) result[i] = convert<To>(v[i]);
  return result;
}

// Calls take(i, v[i]) for each element. A host's product, in row_by_row.hpp, has an overload of its own.
template <class Real, int count, class Take>
KDSLASH_INLINE void for_each_element(const Vector<Real, count>& v, const Take& take) {
  KDSLASH_UNROLL
  for (int i = 0; i < count; ++i) take(i, v[i]);
}

// y += a x, for a real or complex a.
template <class Number, class Real, int count>
KDSLASH_INLINE void add(Vector<Real, count>& y, const Number& a, const Vector<Real, count>& x) {
  KDSLASH_UNROLL
  for (int i = 0; i < count; ++i) y[i].add(a, x[i]);
}

template <class Number, class Real, int count>
KDSLASH_INLINE Vector<Real, count> times(const Number& a, const Vector<Real, count>& x) {
  Vector<Real, count> result;
  KDSLASH_UNROLL
  for (int i = 0; i < count; ++i) result[i] = a * x[i];
  return result;
}

// The sum of conj(x) y.
template <class Real, int count>
KDSLASH_INLINE Complex<Real> dot(const Vector<Real, count>& x, const Vector<Real, count>& y) {
  Complex<Real> sum = {};
  KDSLASH_UNROLL
  for (int i = 0; i < count; ++i) sum.add(conj(x[i]), y[i]);
  return sum;
}

template <class Real, int count>
KDSLASH_INLINE Real real_dot(const Vector<Real, count>& x, const Vector<Real, count>& y) {
  Complex<Real> sum = {};
  KDSLASH_UNROLL
  for (int i = 0; i < count; ++i) {
    sum.re += x[i].re * y[i].re;
    sum.im += x[i].im * y[i].im;
  }
  return sum.re + sum.im;
}

// Infinite if one is not finite.
template <int count>
KDSLASH_INLINE double largest_real(const Vector<double, count>& v) {
  double largest = 0;
  KDSLASH_UNROLL
  for (int i = 0; i < 2 * count; ++i)
    largest = larger(largest, nan_to_infinity(magnitude(i % 2 == 0 ? v[i / 2].re : v[i / 2].im)));
  return largest;
}

template <class Real, int count>
KDSLASH_INLINE Vector<Real, count> to_complex(const Array<Real, 2 * count>& reals) {
  Vector<Real, count> result;
  KDSLASH_UNROLL
  for (int i = 0; i < count; ++i) result[i] = {reals[2 * i], reals[2 * i + 1]};
  return result;
}

template <class Real, int count>
KDSLASH_INLINE Array<Real, 2 * count> to_reals(const Vector<Real, count>& v) {
  Array<Real, 2 * count> reals;
  KDSLASH_UNROLL
  for (int i = 0; i < count; ++i) {
    reals[2 * i] = v[i].re;
    reals[2 * i + 1] = v[i].im;
  }
  return reals;
}

}  // namespace kdslash
