// Links of neighbouring ranks, edges and corners included, for set-up work.
#pragma once

#include "fields/gauge_data.hpp"
#include "lattice/faces.hpp"

namespace kdslash {

// Reads the links at local coordinates that lie up to `depth` outside the rank. Only the shell is copied, so the gauge
// field must outlive it unchanged, unless it is refreshed.
class LinkHalo {
 public:
  // Collective. No partitioned axis may be shorter than `depth`.
  LinkHalo(const GaugeField& gauge, int depth);

  // Queues the exchange of the links along one direction, over the transports of the operators. Collective.
  void refresh(const Lattice& lattice, int mu) const;

  KDSLASH_INLINE const Link& operator()(const Point& p, int mu) const { return at(p, mu); }

  // The link met on leaving p along a leg.
  KDSLASH_INLINE Link along(const Point& p, int leg, int length = 1) const {
    return sense_of(leg) > 0 ? (*this)(p, axis_of(leg)) : adjoint((*this)(moved(p, leg, length), axis_of(leg)));
  }

  KDSLASH_INLINE static Point moved(const Point& p, int leg, int length = 1) {
    return p.with(axis_of(leg), p[axis_of(leg)] + length * sense_of(leg));
  }

  // A layer of a shell, and its sites by their numbers.
  int layer_sites(int axis) const {
    const Point across = shell_extents(axis).with(axis, 1);
    return across.x * across.y * across.z * across.t;
  }
  KDSLASH_INLINE Point in_layer(int axis, int coordinate, int site) const {
    const Point corner = {-margin(axis).x, -margin(axis).y, -margin(axis).z, 0};
    return (natural_point(site, shell_extents(axis).with(axis, 1)) + corner).with(axis, coordinate);
  }

  KOKKOS_INLINE_FUNCTION Link& at(Point p, int mu) const {
    int shell = -1;
    KDSLASH_UNROLL
    for (int axis = 0; axis < 4; ++axis) {
      if (p[axis] >= 0 && p[axis] < extents_[axis]) continue;
      if (depth_[axis] > 0) {
        shell = axis;
      } else {
        p = p.with(axis, p[axis] + (p[axis] < 0 ? extents_[axis] : -extents_[axis]));
      }
    }
    if (shell < 0) return links_(mu, natural_index(p, extents_));
    const int layer = p[shell] + depth_[shell] - (p[shell] < 0 ? 0 : extents_[shell]);
    return shells_(mu, starts_[shell] + shell_index((p + margin(shell)).with(shell, layer), shell));
  }

 private:
  // The shell of an axis holds its two faces, backward first, widened by the shells of all faster axes.
  KDSLASH_INLINE Point shell_extents(int axis) const {
    return (extents_ + margin(axis) + margin(axis)).with(axis, 2 * depth_[axis]);
  }

  KDSLASH_INLINE Point margin(int axis) const {
    return {axis > 0 ? depth_.x : 0, axis > 1 ? depth_.y : 0, axis > 2 ? depth_.z : 0, 0};
  }

  // The shell's own axis is slowest, so that each face is contiguous.
  KDSLASH_INLINE int shell_index(const Point& q, int axis) const {
    const Point across = shell_extents(axis).with(axis, 1);
    return q[axis] * across.x * across.y * across.z * across.t + natural_index(q.with(axis, 0), across);
  }

  LinkView links_;
  LinkView shells_;
  Point extents_;
  Point depth_ = {};  // 0 along an axis that wraps within the rank
  Point starts_ = {};
};

}  // namespace kdslash
