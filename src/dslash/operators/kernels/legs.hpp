// The legs of the hop: which site an item is, where its neighbours lie in the field, and their links.
//
// On a GPU no leg takes a branch. One that leaves the rank wraps around to the other side, as on a periodic lattice, or
// along a split axis ends at a ghost: see boundary.hpp. Its weight has the boundary's sign. A host's legs are in
// vector_legs.hpp.
#pragma once

#include "operators/kernels/boundary.hpp"

namespace kdslash {

// What the legs of all back ends have: the sites of a launch, their stencil and their input.
template <Precision precision, class Stencil, bool ghosts>
class HopSites : public HopDefaults {
 public:
  using Spin = typename Stencil::Spin;
  static constexpr int count = Stencil::legs;
  static constexpr int packing = decltype(Stencil::links)::compiled_packing;
  static constexpr bool split = ghosts;

  std::conditional_t<split, Boundary<precision, Spin>, NoBoundary> boundary;

  HopSites(const PassContext& context, const Pass& pass, const LaunchShape& shape)
      : boundary(context, pass, shape.groups_per_team * context.site_items),
        stencil_(context, pass),
        in_(pass.in),
        order_(context.layout, context.site_items, pass.parity, shape.blocking, first_site(context, pass)) {}

  int items() const { return boundary.items(order_); }

  KDSLASH_INLINE Site site(const TeamWork& work, int item) const {
    item += work.first;
    const int slice = order_.slices().take(item);
    Site found = boundary.site(order_, item);
    found.place.slice = slice;
    return found;
  }

  KDSLASH_INLINE Place place(const TeamWork& work, int item) const { return site(work, item).place; }

 protected:
  // The anisotropy of a leg, times the scale of its stored links.
  Scalar<precision> scale_of(const PassContext& context, int number) const {
    return static_cast<Scalar<precision>>(context.weight(stencil_.leg(number).axis) * stencil_.scale(number));
  }

  // The factor of the boundary condition, where that is not real. A real one is a sign, which joins a leg's weight.
  Complex<Scalar<precision>> phase_of(const PassContext& context, int number) const {
    const auto edge = context.edge_factor(stencil_.leg(number).side());
    return to_kernel<Scalar<precision>>(edge.imag() == 0 ? 1 : edge);
  }

  Stencil stencil_;
  Fermions<precision, Spin::count> in_;
  SiteOrder order_;

 private:
  // Along a split z or t, the first site lies just beyond the exterior ones, in the sense of the traversal.
  static Point first_site(const PassContext& context, const Pass& pass) {
    const auto along = [&](int axis) {
      const int depth = context.faces.active(axis) ? context.stencil.depth : 0, extent = context.layout.cell[axis];
      return (pass.traversal == Traversal::Ascending ? depth : extent - depth) % extent;
    };
    return {0, 0, along(2), along(3)};
  }
};

// One leg from one site of a GPU.
template <class Real>
struct Step {
  int neighbour;  // its index in the input field; for a leg that `leaves`, among the ghosts
  Real weight;    // anisotropy, boundary sign, staggered phase and the scale of the stored links
  int links = 0;  // the index of the site's links; in temporal gauge, most t legs share one record of unit links
  bool wraps = false;
  bool leaves = false;
};

// Each thread follows its own legs. `phased` allows factors that are not real: twisted boundaries, or the phases of
// HISQ's long links. There are kernels of their own for those and for `ghosts`, so that the usual case pays nothing.
template <Precision precision, class Stencil, bool phased, bool ghosts>
class OwnLegs : public HopSites<precision, Stencil, ghosts> {
  using Sites = HopSites<precision, Stencil, ghosts>;

 public:
  using Real = Scalar<precision>;
  using Sites::boundary;
  using Sites::count;
  static constexpr int lanes = 1;
  static constexpr bool for_phases = phased;
  struct StandIns {};  // a host's

  OwnLegs(const PassContext& context, const Pass& pass, const LaunchShape& shape) : Sites(context, pass, shape) {
    for (int number = 0; number < count; ++number) plan_route(context, number);
  }

  KDSLASH_INLINE Step<Real> step(int number, const Site& site) const {
    const int axis = stencil_.leg(number).axis;
    const Route& route = routes_[number];
    // As unsigned numbers, those below zero are too large as well, so one comparison tests both ends.
    const bool wraps = static_cast<unsigned>(site.point[axis] - route.first) >= route.span;
    const int distance = wraps ? route.wrapped.distance : route.inner.distance;
    // A field of one parity holds every other site along x, so there the index follows x / 2.
    const int offset = axis == 0 ? ((distance + (site.point.x & 1)) >> 1) * in_.slices() : distance;
    const Real weight = wraps ? route.wrapped.weight : route.inner.weight;
    const bool leaves = ghosts && wraps && route.split;
    int neighbour = in_.index(site.place) + offset;
    if constexpr (ghosts) {
      const int ghost = boundary.ghost_index(site.point, stencil_.leg(number), site.place.slice);
      neighbour = leaves ? ghost : neighbour;
    }
    return {.neighbour = neighbour,
            .weight = stencil_.negative(number, site.point) ? -weight : weight,
            .links = stencil_.links.record(site.place.group, /*inner_time=*/axis == 3 && !wraps),
            .wraps = wraps,
            .leaves = leaves};
  }

  // ψ at the end of a leg.
  template <int number>
  KDSLASH_INLINE auto neighbour(const Step<Real>& step, StandIns& /*stand_ins*/) const {
    if constexpr (ghosts) {
      return in_.template as_neighbour<1>(
          boundary.template fetch<number>(step.neighbour, step.leaves, stencil_.leg(number).side()));
    } else {
      return in_.template load_neighbour<1>(step.neighbour);
    }
  }

  // The factor with which a leg is added, if its neighbour was loaded with this `scale`.
  KDSLASH_INLINE static Real weight(int /*number*/, const Step<Real>& step, const Real& scale) {
    return step.weight * scale;
  }

  // U times the spins that cross the leg.
  template <class Spins>
  KDSLASH_INLINE Spins link_times(int number, const Site& /*site*/, const Step<Real>& step, Spins spins) const {
    if constexpr (phased) spins = times(step.wraps ? phases_[number] : Complex<Real>{1, 0}, spins);
    return stencil_.template link_times<1, phased>(number, stencil_.leg(number).side(), step.links, spins);
  }

 protected:
  using Sites::in_;
  using Sites::stencil_;

  // U with its phases, for kernels that use it several times.
  KDSLASH_INLINE Matrix<Real> link(int number, const Step<Real>& step) const {
    const Matrix<Real> stored = stencil_.link(number, stencil_.leg(number).side(), step.links);
    if (!any_phase_ || !step.wraps) return stored;
    return {times(phases_[number], stored)};
  }

 private:
  // What the host works out for one leg, once for all sites. The `span` coordinates from `first` on go the `inner` way,
  // and the others the `wrapped` one.
  struct Route {
    struct Way {
      int distance;  // between indices of the field; along x, in sites
      Real weight;
    };
    int first;
    unsigned span;
    Way inner;
    Way wrapped;
    bool split;  // whether the wrapped way leaves the rank
  };

  void plan_route(const PassContext& context, int number) {
    const auto [axis, length] = stencil_.leg(number);
    const Point& extents = context.layout.cell;
    const int stride = axis == 0 ? 1 : group_at(Point{}.with(axis, 1), extents) * context.slices;
    const Real scale = Sites::scale_of(context, number);
    const Complex<Real> phase = Sites::phase_of(context, number);
    if constexpr (phased) phases_[number] = phase;
    any_phase_ = any_phase_ || phase.im != 0;
    routes_[number] = {.first = std::max(-length, 0),
                       .span = static_cast<unsigned>(extents[axis] - std::abs(length)),
                       .inner = {length * stride, scale},
                       .wrapped = {(length + (length > 0 ? -extents[axis] : extents[axis])) * stride,
                                   context.flips_sign(stencil_.leg(number).side()) ? -scale : scale},
                       .split = context.faces.active(axis)};
  }

  Array<Route, count> routes_;
  Array<Complex<Real>, phased ? count : 1> phases_ = {};  // of the wrapped ways
  bool any_phase_ = false;
};

// On a GPU with several slices a site, the team follows each site's legs once, and keeps them in scratch for all of its
// slices. So links are loaded and expanded once, and their compression and phases can be run-time values.
template <Precision precision, bool ghosts>
class SharedLegs : public OwnLegs<precision, WilsonStencil<precision, any_packing>, true, ghosts> {
  using Own = OwnLegs<precision, WilsonStencil<precision, any_packing>, true, ghosts>;

 public:
  using Real = Scalar<precision>;
  using Own::Own;

  // Its size is an odd number of packs, which spreads sites over the memory banks.
  struct Common {
    struct alignas(scratch_alignment<Real>) Slot {
      Matrix<Real> link;  // with the leg's weight and phase
    };
    Array<Slot, 8> slots;
    // The indices of their first slices; those of ghosts with their bits inverted.
    alignas(Pack) Array<int, 8> neighbours;
    int group;
    int faces;
  };
  struct Site {
    Place place;
    const Common* common;
    int faces;
  };
  static constexpr int shared_bytes = sizeof(Common);
  static constexpr bool for_phases = false;

  KDSLASH_INLINE void prepare(const Team& team, const TeamWork& work) const {
    const Divisor& slices = this->order_.slices();
    share_out(team, 8 * slices.quotient(work.items), [&](int i) {
      const int number = i & 7;
      const auto site = this->boundary.site(this->order_, slices.quotient(work.first) + (i >> 3));
      Common& common = reinterpret_cast<Common*>(work.legs)[i >> 3];
      if (number == 0) common.group = site.place.group;
      if (ghosts && number == 0) common.faces = site.faces;
      if (site.faces == kdslash::Site::skipped) return;
      const Step<Real> step = Own::step(number, site);
      common.slots[number].link = {times(step.weight, this->link(number, step))};
      common.neighbours[number] = step.leaves ? ~step.neighbour : step.neighbour;
    });
    team.team_barrier();
  }

  KDSLASH_INLINE Site site(const TeamWork& work, int item) const {
    const int slice = this->order_.slices().take(item);
    const Common* const common = reinterpret_cast<const Common*>(work.legs) + item;
    return {{common->group, slice, 0}, common, ghosts ? common->faces : 0};
  }

  KDSLASH_INLINE static Step<Real> step(int number, const Site& site) {
    const int first = site.common->neighbours[number];
    const bool leaves = ghosts && first < 0;
    return {.neighbour = (leaves ? ~first : first) + site.place.slice, .weight = 1, .leaves = leaves};
  }

  KDSLASH_INLINE static HalfSpinor<Real> link_times(int number, const Site& site, const Step<Real>& /*step*/,
                                                    const HalfSpinor<Real>& half) {
    const auto slot = site.common->slots[number];  // a copy of all of it loads in whole packs
    return apply_link(slot.link, half);
  }
};

}  // namespace kdslash
