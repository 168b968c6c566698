#include "lattice/neighbours.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

namespace kdslash {
namespace {

// Where a leg of some length ends that starts at point `p` of a cell.
struct LegEnd {
  Point point;
  int cells;  // how many further along its axis
};

LegEnd end_of(const Point& p, int axis, int length, const Point& cell) {
  const int within = ((p[axis] + length) % cell[axis] + cell[axis]) % cell[axis];
  return {p.with(axis, within), (p[axis] + length - within) / cell[axis]};
}

// For a leg from point `p` that goes so many cells on.
LaneWay way_of(const Layout& layout, const Neighbours::Legs& legs, int side, const Point& p, int colour, int cells) {
  const int axis = axis_of(side), extent = layout.cell[axis] * layout.cells[axis];
  LaneWay way = {};
  for (int lane = 0; lane < layout.lanes; ++lane) {
    const Point origin = layout.origin(lane, colour);
    const int there = origin[axis] + cells * layout.cell[axis];
    const bool crosses = there < 0 || there >= extent;
    const bool negative_phase = legs.staggered && negative_staggered_leg(side, origin + p);
    way.from[lane] = layout.place(origin.with(axis, (there % extent + extent) % extent), 0).lane;
    way.crosses[lane] = crosses ? 1 : 0;
    way.signs[lane] = (crosses && legs.negative.at(side)) != negative_phase ? -1 : 1;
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

Neighbours::Neighbours(const Layout& layout, const Faces& faces, int slices, const Legs& legs) {
  for (const int colour : {0, 1}) {
    for (int axis = 0; axis < 4; ++axis) orders[colour][axis] = order_of(layout, colour, axis);
  }
  // A way depends on the leg, the colour and the staggered sign at the point, and on the cells that it passes: 0 to 3.
  Array<Array<Array<Array<std::optional<std::uint8_t>, 4>, 2>, 2>, 16> known = {};
  for (const int parity : {0, 1}) {
    for (int group = 0; group < layout.groups; ++group) {
      const Point p = layout.group_point(group, parity);
      const int colour = colour_of(p, parity);
      for (int leg = 0; leg < legs.count; ++leg) {
        const int side = leg % 8, axis = axis_of(side);
        const auto [end, cells] = end_of(p, axis, sense_of(side) * (leg < 8 ? 1 : 3), layout.cell);
        auto& way = known[leg][colour][legs.staggered && negative_staggered_leg(side, p) ? 1 : 0][std::abs(cells)];
        if (!way) {
          way = static_cast<std::uint8_t>(ways.size());
          ways.push_back(way_of(layout, legs, side, p, colour, cells));
        }
        tables.at(parity).push_back({.distance = (group_at(end, layout.cell) - group) * slices * layout.lanes,
                                     .way = *way,
                                     .moves = cells != 0,
                                     .leaves = cells != 0 && faces.active(axis)});
      }
    }
  }
}

}  // namespace kdslash
