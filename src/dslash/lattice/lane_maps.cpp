#include "lattice/lane_maps.hpp"

#include <algorithm>
#include <numeric>

#include "lattice/faces.hpp"

namespace kdslash {
namespace {

// For a leg that goes so many cells on along an axis.
LaneWay way_of(const Layout& layout, int colour, int axis, int cells, bool negative_edge, bool staggered) {
  const int extent = layout.cell[axis] * layout.cells[axis];
  LaneWay way = {.from = {}, .crosses = {}, .signs = {}, .moves = cells != 0, .plain = cells == 0};
  for (int lane = 0; lane < layout.lanes; ++lane) {
    const Point origin = layout.origin(lane, colour);
    const int there = origin[axis] + cells * layout.cell[axis];
    const bool crosses = there < 0 || there >= extent;
    const bool negative = (crosses && negative_edge) != (staggered && negative_staggered_phase(axis, origin));
    way.from[lane] = layout.place(origin.with(axis, (there % extent + extent) % extent), 0).lane;
    way.crosses[lane] = crosses ? 1 : 0;
    way.signs[lane] = negative ? -1 : 1;
    way.plain = way.plain && !negative;
  }
  return way;
}

LaneOrder order_of(const Layout& layout, int colour, int axis) {
  LaneOrder order = {};
  int* const lanes = &order.lanes[0];
  std::iota(lanes, lanes + layout.lanes, 0);
  std::ranges::stable_sort(lanes, lanes + layout.lanes, {},
                           [&](int lane) { return layout.origin(lane, colour)[axis]; });
  for (int position = 0; position < layout.lanes; ++position) order.positions[lanes[position]] = position;
  return order;
}

}  // namespace

LaneMaps::LaneMaps(const Layout& layout, const std::array<bool, 8>& negative, bool staggered) {
  for (const int colour : {0, 1}) {
    for (int axis = 0; axis < 4; ++axis) orders_[colour][axis] = order_of(layout, colour, axis);
    for (int side = 0; side < 8; ++side) {
      const int axis = axis_of(side);
      for (const int length : {1, 3}) {
        for (const int wraps : {0, 1}) {
          const int cells = sense_of(side) * (length / layout.cell[axis] + wraps);
          ways_[colour][length / 3][side][wraps] = way_of(layout, colour, axis, cells, negative.at(side), staggered);
        }
      }
    }
  }
}

}  // namespace kdslash
