// Which lane of a host's vector goes where: in a hop between cells, and in a face. See layout.hpp for the words.
#pragma once

#include <array>

#include "lattice/layout.hpp"

namespace kdslash {

// A number for each lane of the widest vector.
using LaneNumbers = Array<int, 16>;

// The way of a leg from the points of a cell that it takes equally many cells on.
struct LaneWay {
  LaneNumbers from;     // the lane of the neighbouring group in which each lane finds its neighbour
  LaneNumbers crosses;  // 1 where the leg crosses the rank's edge, and else 0
  LaneNumbers signs;    // a negative boundary there, times the staggered phase of the cell's origin
  bool moves;           // whether it ends in other cells
  bool plain;           // whether each lane stays, with a positive sign
};

// The lanes, sorted by their cells' place along one axis. A face takes those of one place, which are then consecutive.
struct LaneOrder {
  LaneNumbers lanes;
  LaneNumbers positions;  // the inverse
};

class LaneMaps {
 public:
  // `negative` says which sides have a boundary factor of −1.
  LaneMaps(const Layout& layout, const std::array<bool, 8>& negative, bool staggered);

  // Of legs of length 1 or 3 through a side. Those that `wrap` go one cell further than the others.
  KDSLASH_INLINE const LaneWay& way(int colour, int side, bool is_long, bool wraps) const {
    return ways_[colour][is_long][side][wraps];
  }
  KDSLASH_INLINE const LaneOrder& order(int colour, int axis) const { return orders_[colour][axis]; }

 private:
  Array<Array<Array<Array<LaneWay, 2>, 8>, 2>, 2> ways_ = {};
  Array<Array<LaneOrder, 4>, 2> orders_ = {};
};

// Whether η_axis is −1. It is a product of signs of the coordinates, so a cell's origin contributes a factor of its
// own.
KDSLASH_INLINE bool negative_staggered_phase(int axis, const Point& p) {
  return (Point{p.t, p.t + p.x, p.t + p.x + p.y, 0}[axis] & 1) != 0;
}

}  // namespace kdslash
