// Packs the faces of a field: all of them item by item, or those of one group that a hop has just stored.
#pragma once

#include "fields/fermion_data.hpp"
#include "halo/exchange.hpp"
#include "lattice/faces.hpp"
#include "lattice/neighbours.hpp"

namespace kdslash {

// `Spin` reduces a site's `Spin::count` numbers to the `Spin::face_count` that a leg needs. Face f serves leg
// f ^ dagger. On a host, `faces` are those of a cell, and each of their sites stands for the lanes of a group that lie
// in that layer of the rank.
template <Precision precision, class Spin>
struct FacePacker {
  using Face = typename Fermions<precision, Spin::face_count>::Store;

  Fermions<precision, Spin::count> field;
  FacePointers outgoing;
  Layout layout;
  Faces faces;
  const Neighbours* neighbours;  // which only a host reads
  int parity;                    // of the field
  int dagger;                    // 1 for D†
  Divisor slices = Divisor(field.slices());

  int items() const { return faces.all_sites() * field.slices(); }

  KDSLASH_INLINE void operator()(std::int64_t item) const {
    int index = static_cast<int>(item);
    const int slice = slices.take(index);
    const int face = faces.take_face(index);
    const Point p = faces.source(face, index, parity);
    if constexpr (DeviceTraits::gpu) {
      pack_item<1>(face, index, {group_at(p, layout.cell), slice, 0});
    } else {
      pack_lanes(face, index, p, slice);
    }
  }

  KDSLASH_STAGE void pack_site(const Place& place) const {
    const Point p = layout.group_point(place.group, parity);
    KDSLASH_ROLLED
    for (unsigned left = faces.faces_with(p); left != 0; left &= left - 1) {
      const int face = lowest_bit(left);
      if constexpr (DeviceTraits::gpu) {
        pack_item<1>(face, faces.index_in(face, p), {place.group, place.slice, 0});
      } else {
        // Cells may be thinner than a face, which then has this point of several.
        for (Point in_face = p; faces.has(face, in_face); in_face = faces.one_box_on(face, in_face))
          pack_lanes(face, faces.index_in(face, in_face), in_face, place.slice);
      }
    }
  }

  // For a point of a face, which is measured from the cell at that edge of the rank: its place in its own cell, and
  // how many cells come before that one along the face's axis.
  KDSLASH_INLINE int locate(int face, Point& p) const {
    const int axis = axis_of(face);
    int along = p[axis] + (sense_of(face) > 0 ? 0 : (layout.cells[axis] - 1) * layout.cell[axis]);
    p = p.with(axis, layout.of_cell.extents[axis].take(along));
    return along;
  }

 private:
  // The record that a face has for a site. The scale comes last, so that no sum can be fused with it: every kernel then
  // packs the same bits.
  template <int lanes>
  KDSLASH_INLINE auto record(int face, const Place& place) const {
    const auto words = field.template fetch<lanes, Reuse::Fresh>(field.index(place));
    if constexpr (Spin::face_count == Spin::count) {
      return words;
    } else {
      const auto psi = field.template decode<lanes>(words);
      return Face::template encode<lanes>(to_reals(times(psi.scale, Spin::project(face ^ dagger, psi.value))));
    }
  }

  template <int lanes>
  KDSLASH_INLINE void pack_item(int face, int index, const Place& place) const {
    const int item = index * field.slices() + place.slice;
    Face(outgoing[face]).template put<lanes, Reuse::Likely>(item * lanes, record<lanes>(face, place));
  }

  KDSLASH_STAGE void pack_lanes(int face, int index, Point p, int slice) const {
    with_lanes<precision>(layout.lanes, [&]<int lanes>() {
      const int axis = axis_of(face);
      const int cell = locate(face, p);
      const Place place = {group_at(p, layout.cell), slice, 0};
      if (layout.cells[axis] == 1) return pack_item<lanes>(face, index, place);
      const int count = lanes / layout.cells[axis];
      const LaneOrder& order = neighbours->orders[colour_of(p, parity)][axis];
      // The lanes of that cell come first.
      using Index = LaneIndex<Lanes<Scalar<precision>, lanes>>;
      const Index from = in_lanes<Index>(order.lanes, cell * count);
      auto words = record<lanes>(face, place);
      KDSLASH_UNROLL
      for (int i = 0; i < static_cast<int>(sizeof words / sizeof words[0]); ++i) words[i] = permute(words[i], from);
      Face(outgoing[face]).template put_first<lanes>((index * field.slices() + slice) * count, words, count);
    });
  }
};

}  // namespace kdslash
