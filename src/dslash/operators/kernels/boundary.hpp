// What a hop does at the boundary of a rank's sites. An exterior site is computed by the code of an interior one, with
// a *ghost* in place of a neighbour. The sender has projected its spins, and a spinor that has just those and zeros
// projects to them again. So a leg that leaves the rank only reads from another address.
#pragma once

#include "halo/face_packer.hpp"
#include "operators/kernels/stencils.hpp"

namespace kdslash {

template <Precision precision, class Spin>
class Boundary {
  using Field = Fermions<precision, Spin::count>;
  using Store = typename Field::Store;
  using Ghosts = typename Fermions<precision, Spin::face_count>::Store;

 public:
  Boundary(const PassContext& context, const Pass& pass, int team_size)
      : input_{Field(pass.in),
               pass.halo.of_input,
               context.layout,
               context.faces,
               neighbours_of(context),
               1 - pass.parity,
               pass.dagger == Dagger::Yes ? 1 : 0},
        result_{Field(pass.out),        pass.halo.of_result, context.layout, context.faces,
                neighbours_of(context), pass.parity,         input_.dagger},
        faces_(context.faces),
        ghosts_(pass.halo.ghosts),
        handshake_(pass.halo.handshake),
        part_(pass.halo.part),
        packs_result_(pass.halo.chain.packs_result) {
    handshake_.items = pass.halo.chain.input_is_packed ? 0 : input_.items();
    handshake_.share_among_teams_of(team_size);
  }

  const FacePacker<precision, Spin>& packer() const { return input_; }
  int packing_teams() const { return handshake_.teams; }
  KDSLASH_INLINE bool packs(const Team& team) const { return handshake_.packs(team, input_); }
  KDSLASH_INLINE void await_ghosts(const Team& team, bool needs) const { handshake_.await_ghosts(team, needs, input_); }
  int items(const SiteOrder& order) const {
    return part_ == Part::Exterior ? faces_.boundary_sites() * order.slices().value() : order.items();
  }

  // The first slice of the site that comes at this position in the launch.
  KDSLASH_INLINE Site site(const SiteOrder& order, int position) const {
    Site site;
    bool wanted = true;
    if (part_ == Part::Exterior) {
      wanted = faces_.boundary_site(position, result_.parity, site.point);
      site.place = {group_at(site.point, result_.layout.cell), 0, 0};
    } else {
      site = order.template first_slice<DeviceTraits::gpu>(position);
    }
    site.faces = static_cast<int>(faces_.faces_with(site.point));
    if (!wanted || (part_ == Part::Interior && site.faces != 0)) site.faces = Site::skipped;
    return site;
  }

  // Whether the sites of a row follow each other in the launch, and lie on the same faces.
  KDSLASH_INLINE bool keeps_rows() const { return part_ != Part::Exterior && !faces_.active(0); }

  KDSLASH_INLINE void stored(const Place& place, int faces) const {
    if (packs_result_ && faces > 0) result_.pack_site(place);
  }

  KDSLASH_INLINE int ghost_index(const Point& p, const Leg& leg, int slice) const {
    constexpr bool may_be_deep = Spin::count == 3;
    const int site = may_be_deep ? input_.faces.index(p, leg.axis, leg.length) : input_.faces.in_layer(p, leg.axis);
    return site * input_.field.slices() + slice;
  }

  // On a GPU, record `index` of the input, or of a side's ghosts. No thread branches.
  template <int number>
  KDSLASH_INLINE auto fetch(int index, bool is_ghost, int side) const {
    const Store own = input_.field.records();
    if constexpr (Spin::face_count == Spin::count) {
      return (is_ghost ? Store(ghosts_[side]) : own).template fetch<1, Reuse::Fresh>(index);
    } else {
      return own.template fetch_or_half<Spin::in_second_half(number)>(index, is_ghost, Ghosts(ghosts_[side]));
    }
  }

  // On a host, a group's neighbour along a leg that leaves the rank, as a record like those of the input.
  struct StandIn {
    char* first_word;  // in `block`, or among the ghosts if they are such records already
    Array<Lanes<Scalar<precision>, simd_lanes<precision>>, 2 * Spin::count> block;
  };

  // Where the axis is cut into cells, some lanes stay on the rank. Their neighbours are in the input, at `wrapped`.
  template <int lanes>
  KDSLASH_INLINE void stand_in(StandIn& made, int number, Leg leg, const Site& site, int wrapped) const {
    const Store stand_in(reinterpret_cast<Pack*>(&made.block));
    const int axis = leg.axis, side = leg.side();
    const auto ghosts_at = [&](int index) {
      return Store::template padded<lanes>(Ghosts(ghosts_[side]).template fetch<lanes>(index),
                                           Spin::in_second_half(number));
    };
    made.first_word = stand_in.template first_word<lanes>(0);
    if (input_.layout.cells[axis] == 1) {
      const int index = ghost_index(site.point, leg, site.place.slice) * lanes;
      if constexpr (Spin::face_count == Spin::count) {
        made.first_word = Store(ghosts_[side]).template first_word<lanes>(index);
      } else {
        stand_in.template put<lanes>(0, ghosts_at(index));
      }
      return;
    }

    using Index = LaneIndex<Lanes<Scalar<precision>, lanes>>;
    const int count = lanes / input_.layout.cells[axis];
    auto words = input_.field.template fetch<lanes>(wrapped);
    const int beyond = site.point[axis] + leg.length - sense_of(side) * input_.layout.cell[axis];
    for (Point end = site.point.with(axis, beyond); reaches(side, end); end = input_.faces.one_box_on(side ^ 1, end)) {
      const int first = (input_.faces.index_in(side, end) * input_.field.slices() + site.place.slice) * count;
      Point within = end;
      const int cell = input_.locate(side, within);
      const LaneOrder& order = input_.neighbours->orders[colour_of(within, input_.parity)][axis];
      const Index position = in_lanes<Index>(order.positions) - cell * count;
      const auto ghosts = ghosts_at(first - first % lanes);
      KDSLASH_UNROLL
      for (int i = 0; i < static_cast<int>(sizeof words / sizeof words[0]); ++i)
        words[i] = position >= 0 && position < count ? permute(ghosts[i], position + first % lanes) : words[i];
    }
    stand_in.template put<lanes>(0, words);
  }

 private:
  static const Neighbours* neighbours_of(const PassContext& context) {
    return context.neighbours ? &*context.neighbours : nullptr;
  }

  // Whether a point that is measured from the neighbouring rank's nearest cell is on that rank.
  KDSLASH_INLINE bool reaches(int side, const Point& p) const {
    return sense_of(side) > 0 ? p[axis_of(side)] >= 0 : p[axis_of(side)] < input_.layout.cell[axis_of(side)];
  }

  FacePacker<precision, Spin> input_, result_;
  // A copy of the packers' faces. Given the same one, nvcc moves their arithmetic to the start of every thread, and
  // leaves the hop fewer loads in flight.
  Faces faces_;
  FacePointers ghosts_;
  Handshake handshake_;
  Part part_;
  bool packs_result_;
};

// For a GPU's kernels on a lattice that is not split.
struct NoBoundary {
  NoBoundary(const PassContext& /*context*/, const Pass& /*pass*/, int /*team_size*/) {}

  static int packing_teams() { return 0; }
  static int items(const SiteOrder& order) { return order.items(); }
  KDSLASH_INLINE static Site site(const SiteOrder& order, int position) { return order.first_slice<false>(position); }
  KDSLASH_INLINE static void stored(const Place& /*place*/, int /*faces*/) {}
};

}  // namespace kdslash
