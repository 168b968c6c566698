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
               context.face_lanes,
               1 - pass.parity,
               pass.dagger == Dagger::Yes ? 1 : 0},
        result_{Field(pass.out),    pass.halo.of_result, context.layout, context.faces,
                context.face_lanes, pass.parity,         input_.dagger},
        edges_(context.faces.of(context.layout.cell)),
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
    return part_ == Part::Exterior ? edges_.boundary_sites() * order.slices().value() : order.items();
  }

  // The first slice of the site that comes at this position in the launch.
  KDSLASH_INLINE Site site(const SiteOrder& order, int position) const {
    Site site;
    bool wanted = true;
    if (part_ == Part::Exterior) {
      wanted = edges_.boundary_site(position, result_.parity, site.point);
      site.place = {natural_index(site.point, result_.layout.cell) >> 1, 0, 0};
    } else {
      site = order.template first_slice<DeviceTraits::gpu>(position);
    }
    site.faces = static_cast<int>(edges_.faces_with(site.point));
    if (!wanted || (part_ == Part::Interior && site.faces != 0)) site.faces = Site::skipped;
    return site;
  }

  // Whether the sites of a row follow each other in the launch, and lie on the same faces.
  KDSLASH_INLINE bool keeps_rows() const { return part_ != Part::Exterior && !edges_.active(0); }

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

  // On a host, a group's neighbour along a leg that leaves the rank, as record 0 of a field of one block. Where the
  // axis is cut into cells, only the outermost lanes leave, and the others are those of the group that the leg wraps
  // to.
  using StandIn = Array<Lanes<Scalar<precision>, simd_lanes<precision>>, 2 * Spin::count>;

  KDSLASH_INLINE static Field field_of(StandIn& block) { return Field({reinterpret_cast<Pack*>(&block)}); }

  template <int lanes>
  KDSLASH_INLINE void stand_in(StandIn& block, int number, Leg leg, const Site& site, int wrapped,
                               LaneShift shift) const {
    const Field field = field_of(block);
    const auto put = [&]<int width>(int lane, const Point& p) {
      const auto ghost =
          Ghosts(ghosts_[leg.side()]).template fetch<width>(ghost_index(p, leg, site.place.slice) * width);
      field.records().template put<width>(lane, Store::template padded<width>(ghost, Spin::in_second_half(number)));
    };
    if (input_.lanes == lanes) return put.template operator()<lanes>(0, site.point);
    field.records().template put<lanes>(0, input_.field.template fetch<lanes>(wrapped));
    for (int lane = 0; lane < lanes; ++lane) {
      const Point p = site.point + input_.layout.origin(lane);
      if (input_.faces.leaves(p, leg.axis, leg.length)) put.template operator()<1>(shift.source(lane), p);
    }
  }

 private:
  FacePacker<precision, Spin> input_, result_;
  Faces edges_;  // of a cell: a group is exterior if any of its lanes is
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
