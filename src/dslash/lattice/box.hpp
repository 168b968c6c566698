// Coordinates and natural-order indices that kernels can use.
#pragma once

#include "core/device_traits.hpp"
#include "kdslash/lattice.hpp"

namespace kdslash {

// Four values, one an axis. A run-time axis selects instead of indexing, which keeps them in a GPU's registers.
template <class T>
struct PerAxis {
  T x, y, z, t;

  KDSLASH_INLINE T operator[](int axis) const { return axis == 0 ? x : axis == 1 ? y : axis == 2 ? z : t; }
  KDSLASH_INLINE PerAxis with(int axis, const T& value) const {
    return {axis == 0 ? value : x, axis == 1 ? value : y, axis == 2 ? value : z, axis == 3 ? value : t};
  }
};

using Point = PerAxis<int>;

inline Point to_point(const Extents& values) { return {values[0], values[1], values[2], values[3]}; }

KDSLASH_INLINE int parity_of(const Point& p) { return (p.x + p.y + p.z + p.t) & 1; }

KDSLASH_INLINE Point operator+(const Point& a, const Point& b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.t + b.t}; }

template <class Index = int>
KDSLASH_INLINE Index natural_index(const Point& p, const Point& extents) {
  return p.x + extents.x * (p.y + extents.y * (p.z + static_cast<Index>(extents.z) * p.t));
}

KDSLASH_INLINE Point natural_point(int index, const Point& extents) {
  const int row = index / extents.x;
  const int plane = row / extents.y;
  return {index % extents.x, row % extents.y, plane % extents.z, plane / extents.z};
}

// A rank's part of the lattice.
struct Box {
  Point extents;
  Point origin;
  Point global;

  explicit Box(const Lattice& lattice)
      : extents(to_point(lattice.local())), origin(to_point(lattice.origin())), global(to_point(lattice.global())) {}

  KDSLASH_INLINE Point point(std::int64_t site) const { return natural_point(static_cast<int>(site), extents); }
  KDSLASH_INLINE std::int64_t global_site(const Point& p) const {
    return natural_index<std::int64_t>(p + origin, global);
  }
};

// Divides numbers below 2^31 by a multiplication and a shift.
class Divisor {
 public:
  Divisor() = default;
  explicit Divisor(int value) : value_(value) {
    while ((std::int64_t{1} << shift_) < value) ++shift_;
    multiplier_ = static_cast<std::uint32_t>((((std::uint64_t{1} << shift_) - value) << 32U) / value + 1);
  }

  KDSLASH_INLINE int value() const { return value_; }

  KDSLASH_INLINE int quotient(int number) const {
    const auto n = static_cast<std::uint32_t>(number);
    return static_cast<int>((static_cast<std::uint32_t>(std::uint64_t{n} * multiplier_ >> 32U) + n) >> shift_);
  }

  // Removes the lowest digit of `number` in this base, and returns it.
  KDSLASH_INLINE int take(int& number) const {
    const int rest = quotient(number);
    const int digit = number - rest * value_;
    number = rest;
    return digit;
  }

 private:
  int value_ = 1;
  std::uint32_t multiplier_ = 1;
  std::uint32_t shift_ = 0;
};

// Takes natural indices apart without dividing.
struct Digits {
  PerAxis<Divisor> extents = {};

  Digits() = default;
  explicit Digits(const Point& e) : extents{Divisor(e.x), Divisor(e.y), Divisor(e.z), Divisor(e.t)} {}

  // Removes the coordinates from an index, which may lack one axis, and leaves what counts beyond them.
  KDSLASH_INLINE Point take(int& index, int without = -1) const {
    return {without == 0 ? 0 : extents.x.take(index), without == 1 ? 0 : extents.y.take(index),
            without == 2 ? 0 : extents.z.take(index), without == 3 ? 0 : extents.t.take(index)};
  }

  // Divides each coordinate by its extent. Returns the quotients, and leaves the remainders.
  KDSLASH_INLINE Point divide(Point& p) const {
    Point quotients = p;
    p = {extents.x.take(quotients.x), extents.y.take(quotients.y), extents.z.take(quotients.z),
         extents.t.take(quotients.t)};
    return quotients;
  }
};

}  // namespace kdslash
