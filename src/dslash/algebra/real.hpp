// Numbers. A Real is a float, a double, or on a host a vector of either, one lane a site.
#pragma once

#include <type_traits>

#include "core/intrinsics.hpp"

namespace kdslash {

template <class T, int lanes>
struct LanesOf {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute from a dependent alias.
  typedef T type __attribute__((vector_size(sizeof(T) * lanes)));
};
template <class T>
struct LanesOf<T, 1> {
  using type = T;
};
template <class T, int lanes>
using Lanes = typename LanesOf<T, lanes>::type;

template <class Real>
inline constexpr bool is_vector = !std::is_arithmetic_v<Real>;

template <class Real>
KDSLASH_INLINE auto lane_of(const Real& x, [[maybe_unused]] int lane) {
  if constexpr (is_vector<Real>) {
    return x[lane];
  } else {
    return x;
  }
}

template <class Real>
using ScalarOf = decltype(lane_of(Real{}, 0));
template <class Real>
inline constexpr int lanes_of = sizeof(Real) / sizeof(ScalarOf<Real>);  // NOLINT(bugprone-sizeof-expression)

template <class Real, class Number>
KDSLASH_INLINE Real broadcast(Number x) {
  return static_cast<ScalarOf<Real>>(x) - Real{};
}

// `a`, unless `b` is greater.
template <class Real>
KDSLASH_INLINE Real larger(const Real& a, const Real& b) {
  return b > a ? b : a;
}

template <class Real>
KDSLASH_INLINE Real magnitude(const Real& x) {
  if constexpr (is_vector<Real>) {
    return larger(x, -x);
  } else {
    return std::fabs(x);
  }
}

// A measure of error that a maximum cannot lose: NaN becomes infinity.
KDSLASH_INLINE double nan_to_infinity(double x) { return x >= 0 ? x : HUGE_VAL; }

template <class Real>
  requires is_vector<Real>
KDSLASH_INLINE Real reciprocal_root(Real x) {
  for (int lane = 0; lane < lanes_of<Real>; ++lane) x[lane] = std::sqrt(x[lane]);
  return 1 / x;
}

// The numbers of a table from `first` on, one in each lane.
template <class Real, std::size_t count>
KDSLASH_INLINE Real in_lanes(const Array<int, count>& table, int first = 0) {
  if constexpr (is_vector<Real>) {
    Lanes<int, lanes_of<Real>> numbers;
    memcpy(&numbers, &table[first], sizeof numbers);
    return convert_lanes<Real>(numbers);
  } else {
    return static_cast<Real>(table[first]);
  }
}

// Whole numbers as wide as the lanes of a Real, as permutations and comparisons have them.
template <class Real>
using LaneIndex = Lanes<std::conditional_t<sizeof(ScalarOf<Real>) == 8, std::int64_t, int>, lanes_of<Real>>;

// Lane i receives lane from[i].
template <class Real>
KDSLASH_INLINE Real permute(const Real& x, [[maybe_unused]] const LaneIndex<Real>& from) {
  if constexpr (is_vector<Real>) {
    return permute_lanes(x, from);
  } else {
    return x;
  }
}

// A value whose factor is left for a later multiplication that is needed anyway.
template <class Value, class Real>
struct Scaled {
  Value value;
  Real scale;
};

}  // namespace kdslash
