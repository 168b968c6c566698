// Where each site of one parity lies in a field.
//
// A host cuts a rank's sites into equal *cells*. The sites of one parity that lie at the same point of their cells form
// a *group*, which is one SIMD vector. Their neighbours form a group too, with its lanes permuted where a hop leaves
// the cell. On a GPU there is one cell, and a group is one site.
//
// - If a cell's extents are all even, a parity has every other point, in all cells. So there is a cell for each lane.
// - If some are odd, the cells themselves make a checkerboard, and a parity has every point, in every other cell. So
//   there are two cells for each lane. A group's *colour* says which it has: those whose origins have that parity.
#pragma once

#include <tuple>

#include "kdslash/geometry.hpp"
#include "lattice/box.hpp"

namespace kdslash {

// 1 if a parity has every other point of such a cell, and 0 if it has them all.
KDSLASH_INLINE int parity_shift(const Point& cell) {
  return DeviceTraits::gpu ? 1 : ~(cell.x | cell.y | cell.z | cell.t) & 1;
}

KDSLASH_INLINE int group_at(const Point& p, const Point& cell) { return natural_index(p, cell) >> parity_shift(cell); }

inline int groups_in_row(const Point& cell) { return cell.x >> parity_shift(cell); }

// Of the group at a point of the cell. With even extents it is always 0.
KDSLASH_INLINE int colour_of(const Point& p, int parity) { return parity_of(p) ^ parity; }

// A lane of one slice of a group.
struct Place {
  int group;
  int slice;
  int lane;
};

struct Layout {
  Point cell;   // extents of one cell
  Point cells;  // cells along each axis, powers of two
  int lanes;
  int groups;  // in one parity
  Digits of_cell, of_cells;

  Layout() = default;
  // Takes `width` lanes, a power of two. Even extents allow 8 at least, and 16 if one of them is a multiple of 4.
  Layout(const Geometry& lattice, int width) : cell(to_point(lattice.local())), cells{1, 1, 1, 1}, lanes(1) {
    // A cut that leaves an odd extent comes last, since the first of them adds no lanes. Partitioned axes come late,
    // which leaves the most interior groups, and long ones early, which leaves the fewest hops between cells.
    const auto merit = [&](int axis) {
      return std::tuple(cell[axis] % 2 == 0, cell[axis] % 4 == 0, !lattice.partitioned(axis), cell[axis], axis);
    };
    while (lanes < width) {
      const int axis = std::ranges::max({0, 1, 2, 3}, {}, merit);
      if (cell[axis] % 2 != 0) break;
      cell = cell.with(axis, cell[axis] / 2);
      cells = cells.with(axis, cells[axis] * 2);
      lanes = cells.x * cells.y * cells.z * cells.t / (parity_shift(cell) == 1 ? 1 : 2);
    }
    groups = static_cast<int>(volume(lattice.local()) / 2 / lanes);
    of_cell = Digits(cell);
    of_cells = Digits(lane_extents());
  }

  KDSLASH_INLINE Place place(const Point& p, int slice) const {
    if (DeviceTraits::gpu || lanes == 1) return {group_at(p, cell), slice, 0};
    Point within = p;
    const Point which = of_cell.divide(within);
    const int axis = odd_axis();
    const int lane = natural_index(axis < 0 ? which : which.with(axis, which[axis] / 2), lane_extents());
    return {group_at(within, cell), slice, lane};
  }

  // The site in one lane of a group.
  KDSLASH_INLINE Point point(int group, int lane, int parity) const {
    const Point p = group_point(group, parity);
    return DeviceTraits::gpu ? p : p + origin(lane, colour_of(p, parity));
  }

  // Where a group lies in its cells.
  KDSLASH_INLINE Point group_point(int group, int parity) const {
    int index = group << parity_shift(cell);
    Point p = of_cell.take(index);
    p.x += colour_of(p, parity) & parity_shift(cell);
    return p;
  }

  // Of the cell that a lane has in groups of this colour.
  KDSLASH_INLINE Point origin(int lane, int colour) const {
    const Point which = of_cells.take(lane);
    const Point p = {which.x * cell.x, which.y * cell.y, which.z * cell.z, which.t * cell.t};
    const int axis = odd_axis();
    if (axis < 0) return p;
    const Point first = p.with(axis, 2 * p[axis]);
    return parity_of(first) == colour ? first : first.with(axis, first[axis] + cell[axis]);
  }

 private:
  // Two cells that follow each other along this axis differ in colour, and share a lane. -1 if all extents are even.
  KDSLASH_INLINE int odd_axis() const {
    int axis = 3;
    while (axis >= 0 && cell[axis] % 2 == 0) --axis;
    return axis;
  }

  KDSLASH_INLINE Point lane_extents() const {
    const int axis = odd_axis();
    return axis < 0 ? cells : cells.with(axis, cells[axis] / 2);
  }
};

}  // namespace kdslash
