// The order in which teams visit the sites of one parity.
#pragma once

#include "lattice/layout.hpp"

namespace kdslash {

// One slice of a group: what a thread computes.
struct Site {
  Point point;  // within the cell
  Place place;
  int faces = 0;  // a bit for each that it lies on

  // In place of those, for a site that another launch or another thread computes.
  static constexpr int skipped = -1;
};

// Each length divides the next larger one along its axis.
struct Blocking {
  std::array<int, 3> brick;  // x (in groups), y and z: neighbouring threads, which share the inner cache
  std::array<int, 2> slab;   // y and z: swept through all t before the next, so that it stays in the outer cache

  bool operator==(const Blocking&) const = default;
};

// Slices run fastest, then sites in a brick, bricks in a slab, t, and slabs. A *turned* order starts at other z and t,
// and wraps around, so that a split lattice's exterior sites come late and their ghosts have time to travel.
class SiteOrder {
 public:
  SiteOrder(const Layout& layout, int slices, int parity, const Blocking& blocking, const Point& start = {})
      : cell_(layout.cell),
        start_(start),
        parity_(parity),
        items_(layout.groups * slices),
        slices_(slices),
        brick_x_(blocking.brick[0]),
        brick_y_(blocking.brick[1]),
        brick_z_(blocking.brick[2]),
        bricks_x_(groups_in_row(cell_) / blocking.brick[0]),
        bricks_y_(blocking.slab[0] / blocking.brick[1]),
        bricks_z_(blocking.slab[1] / blocking.brick[2]),
        times_(cell_.t),
        slabs_y_(cell_.y / blocking.slab[0]) {}

  KDSLASH_INLINE const Divisor& slices() const { return slices_; }
  int items() const { return items_; }

  // Of the group that comes at this position in the order.
  template <bool turned>
  KDSLASH_INLINE Site first_slice(int item) const {
    Point p;
    p.x = brick_x_.take(item);
    p.y = brick_y_.take(item);
    p.z = brick_z_.take(item);
    p.x += brick_x_.value() * bricks_x_.take(item);
    const int brick_y = bricks_y_.take(item);
    const int brick_z = bricks_z_.take(item);
    p.t = times_.take(item);
    p.y += brick_y_.value() * (brick_y + bricks_y_.value() * slabs_y_.take(item));
    p.z += brick_z_.value() * (brick_z + bricks_z_.value() * item);
    if constexpr (turned) {
      p.z += start_.z - (p.z + start_.z >= cell_.z ? cell_.z : 0);
      p.t += start_.t - (p.t + start_.t >= cell_.t ? cell_.t : 0);
    }
    p.x = (p.x << parity_shift(cell_)) + ((p.y + p.z + p.t + parity_) & parity_shift(cell_));
    return {p, {group_at(p, cell_), 0, 0}};
  }

  // Moves a site to the next item, if that is its next slice or, `along_rows`, lies beside it along x. It spares a host
  // the divisions.
  KDSLASH_INLINE bool advance(Site& site, bool along_rows) const {
    if (++site.place.slice < slices_.value()) return true;
    site.place = {site.place.group + 1, 0, 0};
    site.point.x += 1 << parity_shift(cell_);
    return along_rows && bricks_x_.value() == 1 && site.point.x < cell_.x;
  }

 private:
  Point cell_, start_;
  int parity_;
  int items_;
  Divisor slices_, brick_x_, brick_y_, brick_z_, bricks_x_, bricks_y_, bricks_z_, times_, slabs_y_;
};

}  // namespace kdslash
