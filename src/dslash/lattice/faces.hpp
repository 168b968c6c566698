// The faces of a rank's part of the lattice.
//
// Legs and faces share their numbers: 2 mu looks forward along axis mu, and 2 mu + 1 backward. A face is the `depth`
// layers of sites just beyond the rank on that side; its sites of one parity are numbered layer by layer. A host
// works with the faces of one cell, whose sites stand for groups.
#pragma once

#include "lattice/layout.hpp"

namespace kdslash {

KDSLASH_INLINE int axis_of(int leg) { return leg >> 1; }
KDSLASH_INLINE int sense_of(int leg) { return 1 - 2 * (leg & 1); }

class Faces {
 public:
  // Axes that are not `active` have empty faces.
  Faces(const Point& extents, const std::array<bool, 4>& active, int depth)
      : extents_(extents), digits_(extents), depth_(depth) {
    for (int axis = 0; axis < 4; ++axis) {
      const Point layer = extents.with(axis, 1);
      layer_ = layer_.with(axis, active[axis] ? (layer.x * layer.y * layer.z * layer.t) >> parity_shift(extents) : 0);
    }
  }

  KDSLASH_INLINE bool active(int axis) const { return layer_[axis] > 0; }
  // Sites of one parity in one face.
  KDSLASH_INLINE int sites(int axis) const { return layer_[axis] * depth_; }
  int all_sites() const { return 2 * (sites(0) + sites(1) + sites(2) + sites(3)); }

  // Finds the face of a site that is counted through all faces, and leaves its number within that one.
  KDSLASH_INLINE int take_face(int& index) const {
    int face = 0;
    for (; face < 7 && index >= sites(axis_of(face)); ++face) index -= sites(axis_of(face));
    return face;
  }

  KDSLASH_INLINE bool leaves(const Point& p, int axis, int step) const {
    return active(axis) && static_cast<unsigned>(p[axis] + step) >= static_cast<unsigned>(extents_[axis]);
  }

  // The number, within its face, of the site that a step out of the rank reaches.
  KDSLASH_INLINE int index(const Point& p, int axis, int step) const {
    const int layer = p[axis] + step + (step > 0 ? -extents_[axis] : depth_);
    return layer * layer_[axis] + in_layer(p, axis);
  }
  KDSLASH_INLINE int in_layer(const Point& p, int axis) const {
    return natural_index(p.with(axis, 0), extents_.with(axis, 1)) >> parity_shift(extents_);
  }

  // Whether the neighbouring rank sees a local site in its face.
  KDSLASH_INLINE bool has(int face, const Point& p) const { return leaves(p, axis_of(face), -sense_of(face) * depth_); }

  // Bit f is set if it does in face f.
  KDSLASH_INLINE unsigned faces_with(const Point& p) const {
    unsigned bits = 0;
    KDSLASH_UNROLL
    for (int face = 0; face < 8; ++face) bits |= has(face, p) ? 1U << face : 0;
    return bits;
  }

  // And the number of the site there.
  KDSLASH_INLINE int index_in(int face, const Point& p) const {
    return index(p, axis_of(face), sense_of(face) * extents_[axis_of(face)]);
  }

  // The same point of the next box of these extents, further from that face.
  KDSLASH_INLINE Point one_box_on(int face, const Point& p) const {
    return p.with(axis_of(face), p[axis_of(face)] + sense_of(face) * extents_[axis_of(face)]);
  }

  // The local site that the neighbouring rank sees at `index` of its face `face`.
  KDSLASH_INLINE Point source(int face, int index, int parity) const {
    const int axis = axis_of(face);
    return in_layers(axis, index, sense_of(face) > 0 ? depth_ : 0, extents_[axis] - depth_, parity);
  }

  // Sites of one parity with a leg that leaves the rank, counted once for each axis along which they have one.
  KDSLASH_INLINE int boundary_sites() const { return boundary(0) + boundary(1) + boundary(2) + boundary(3); }

  // Finds boundary site `index`. Of the indices that give one site, only that of its slowest axis returns true.
  KDSLASH_INLINE bool boundary_site(int index, int parity, Point& p) const {
    int axis = 0;
    for (; axis < 3 && index >= boundary(axis); ++axis) index -= boundary(axis);
    p = in_layers(axis, index, depth_, extents_[axis] - layers(axis), parity);
    bool owned = true;
    KDSLASH_UNROLL
    for (int slower = 1; slower < 4; ++slower) {
      if (slower > axis && (leaves(p, slower, depth_) || leaves(p, slower, -depth_))) owned = false;
    }
    return owned;
  }

 private:
  KDSLASH_INLINE int layers(int axis) const { return 2 * depth_ < extents_[axis] ? 2 * depth_ : extents_[axis]; }
  KDSLASH_INLINE int boundary(int axis) const { return layers(axis) * layer_[axis]; }

  // A site of layers across an axis, of which the `first` lie at its start and the others `gap` further on.
  KDSLASH_INLINE Point in_layers(int axis, int index, int first, int gap, int parity) const {
    int layer = index << parity_shift(extents_);
    Point p = digits_.take(layer, axis);
    p = p.with(axis, layer < first ? layer : layer + gap);
    const int odd = colour_of(p, parity) & parity_shift(extents_);
    p.x += axis == 0 ? 0 : odd;
    p.y += axis == 0 ? odd : 0;
    return p;
  }

  Point extents_;
  Digits digits_;
  Point layer_ = {};  // sites of one parity in one layer
  int depth_;
};

}  // namespace kdslash
