// Where each of a host's groups finds its neighbours, and which lane goes where. See layout.hpp for the words.
//
// A GPU's thread works its neighbours out, which costs it nothing while it waits for memory. A host looks them up.
#pragma once

#include <array>
#include <vector>

#include "lattice/faces.hpp"

namespace kdslash {

// A number for each lane of the widest vector.
using LaneNumbers = Array<int, 16>;

// What a leg does to the lanes. Many groups share one.
struct LaneWay {
  LaneNumbers from;     // the lane of the neighbouring group in which each lane finds its neighbour
  LaneNumbers crosses;  // 1 where the leg crosses the rank's edge, and else 0
  LaneNumbers signs;    // a negative boundary there, times the sign of a staggered leg
};

// The end of one leg from one group.
struct Neighbour {
  int distance;      // between the indices of the two groups in their fields
  std::uint8_t way;  // among Neighbours::ways
  bool moves;        // whether it is in other cells
  bool leaves;       // whether some of those are on another rank
};

// The lanes, sorted by their cells' place along one axis. A face takes those of one place, which are then consecutive.
struct LaneOrder {
  Array<int, 32> lanes;   // with room to load a vector of them from any on
  LaneNumbers positions;  // the inverse
};

struct Neighbours {
  // The legs that a table has: one through each side, and with long ones eight more of length 3.
  struct Legs {
    int count;
    bool staggered;
    std::array<bool, 8> negative;  // which sides have a boundary factor of −1
  };

  Neighbours(const Layout& layout, const Faces& faces, int slices, const Legs& legs);

  std::array<std::vector<Neighbour>, 2> tables;  // of each parity, by group and leg
  std::vector<LaneWay> ways;
  Array<Array<LaneOrder, 4>, 2> orders = {};  // by colour and axis
};

// Whether a staggered leg has a minus sign: η_μ, and another if it goes backward.
KDSLASH_INLINE bool negative_staggered_leg(int side, const Point& p) {
  return ((Point{p.t, p.t + p.x, p.t + p.x + p.y, 0}[axis_of(side)] + side) & 1) != 0;
}

}  // namespace kdslash
