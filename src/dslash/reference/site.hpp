// Sites of the global lattice, and fields as functions of them.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <unordered_map>
#include <utility>

#include "kdslash/lattice.hpp"
#include "reference/matrix.hpp"

namespace kdslash::reference {

// Fields are only asked for coordinates inside the lattice.
template <class Value>
using SiteFunction = std::function<Value(const Coordinates& x)>;
// Gives [slice, spin, colour].
using Field = SiteFunction<Vector>;
using LinkField = std::function<ColourMatrix(const Coordinates& x, int mu)>;

// `length` sites along an axis, backwards if negative.
struct Step {
  int axis;
  int length;

  Step operator-() const { return {axis, -length}; }
};

inline Coordinates shifted(const Extents& extents, Coordinates x, Step step) {
  int& coordinate = x[step.axis];
  coordinate += step.length;
  while (coordinate < 0) coordinate += extents[step.axis];
  while (coordinate >= extents[step.axis]) coordinate -= extents[step.axis];
  return x;
}

inline std::int64_t site_index(const Extents& extents, const Coordinates& x) {
  return x[0] + extents[0] * (x[1] + extents[1] * (x[2] + std::int64_t{extents[2]} * x[3]));
}

inline Coordinates site_coordinates(const Extents& extents, std::int64_t index) {
  Coordinates x = {};
  for (int axis = 0; axis < 4; ++axis) {
    x[axis] = static_cast<int>(index % extents[axis]);
    index /= extents[axis];
  }
  return x;
}

inline bool is_even(const Coordinates& x) { return (x[0] + x[1] + x[2] + x[3]) % 2 == 0; }

// The same function, computed at most once a site.
template <class Value>
SiteFunction<Value> memoised(const Extents& extents, SiteFunction<Value> function) {
  auto known = std::make_shared<std::unordered_map<std::int64_t, Value>>();
  return [extents, known, function = std::move(function)](const Coordinates& x) {
    const std::int64_t index = site_index(extents, x);
    const auto found = known->find(index);
    return found != known->end() ? found->second : known->emplace(index, function(x)).first->second;
  };
}

}  // namespace kdslash::reference
