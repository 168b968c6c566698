// The legs of the interior hop: which site an item is, where its neighbours lie in the field, and their links.
//
// No leg takes a branch. One that leaves the rank wraps around to the other side, as on a periodic lattice, and only
// its weight differs: the boundary sign, or zero if the exterior pass will supply the leg from another rank.
#pragma once

#include "operators/kernels/stencils.hpp"

namespace kdslash {

// One leg from one site.
template <class Real>
struct Step {
  int neighbour;  // its index in the input field
  Real weight;    // anisotropy, boundary sign, staggered phase and the scale of the stored links
  int links = 0;  // the index of the site's links; in temporal gauge, most t legs share one record of unit links
  bool wraps = false;
};

// Each thread follows its own legs. `phased` allows factors that are not real: twisted boundaries, or the phases of
// HISQ's long links. A GPU has kernels of their own for those, so that the usual case pays nothing, and a host
// branches.
template <Precision precision, int width, class Stencil, bool phased>
class OwnLegs : public HopDefaults {
 public:
  using Spin = typename Stencil::Spin;
  using Real = Lanes<Scalar<precision>, width>;
  using Site = kdslash::Site;
  static constexpr int lanes = width;
  static constexpr int count = Stencil::legs;
  static constexpr int link_reals = decltype(Stencil::links)::compiled_reals;
  static constexpr bool for_phases = phased;

  OwnLegs(const PassContext& context, const Pass& pass, const Blocking& blocking)
      : stencil_(context, pass), in_(pass.in), order_(context.layout, context.slices, pass.parity, blocking) {
    for (int number = 0; number < count; ++number) plan_route(context, number);
  }

  int items() const { return order_.items(); }
  KDSLASH_INLINE Site site(const TeamWork& work, int item) const { return order_.site(work.first + item); }
  KDSLASH_INLINE Place place(const TeamWork& work, int item) const { return site(work, item).place; }

  KDSLASH_INLINE Step<Real> step(int number, const Site& site) const {
    const int axis = stencil_.leg(number).axis;
    const Route& route = routes_[number];
    // As unsigned numbers, those below zero are too large as well, so one comparison tests both ends.
    const bool wraps = static_cast<unsigned>(site.point[axis] - route.first) >= route.span;
    const int distance = wraps ? route.wrapped.distance : route.inner.distance;
    // A field of one parity holds every other site along x, so there the index follows x / 2.
    const int offset = axis == 0 ? ((distance + (site.point.x & 1)) >> 1) * in_.slices() * lanes : distance;
    const Real weight = wraps ? route.wrapped.weight : route.inner.weight;
    return {.neighbour = in_.index(site.place) + offset,
            .weight = stencil_.negative(number, site.point) ? -weight : weight,
            .links = stencil_.links.record(site.place.group * lanes, /*inner_time=*/axis == 3 && !wraps),
            .wraps = wraps};
  }

  // The factor with which a leg is added, if its neighbour was loaded with this `scale`.
  KDSLASH_INLINE static Real weight(int /*number*/, const Step<Real>& step, const Real& scale) {
    return step.weight * scale;
  }

  // U times the spins that cross the leg.
  template <class Spins>
  KDSLASH_INLINE Spins link_times(int number, const Site& /*site*/, const Step<Real>& step, Spins spins) const {
    if constexpr (phased) {
      if (DeviceTraits::gpu || (any_phase_ && step.wraps))
        spins = times(step.wraps ? phases_[number] : Complex<Real>{broadcast<Real>(1), Real{}}, spins);
    }
    return stencil_.template link_times<lanes, phased>(number, stencil_.leg(number).side(), step.links, spins);
  }

 protected:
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
    LaneShift shift;  // on a host, how the SIMD lanes of a neighbour that wraps are permuted
  };

  void plan_route(const PassContext& context, int number) {
    const int axis = stencil_.leg(number).axis;
    const int length = stencil_.leg(number).length;
    const Layout& layout = context.layout;
    const Point unit = Point{}.with(axis, 1);
    const int stride = axis == 0 ? 1 : natural_index(unit, layout.cell) / 2 * context.slices * lanes;
    const int extent = layout.cell[axis];  // of one cell, while `cells` counts them
    const int lane_stride = natural_index(unit, layout.cells);
    const int lane_bits = (layout.cells[axis] - 1) * lane_stride;  // those that number the cells along the axis

    // On a host a leg wraps at the edge of its cell, but only the lanes of the outermost cells leave the rank there.
    using T = Scalar<precision>;
    const auto on_edge = [&](double there, double elsewhere) {
      Array<T, lanes> values;
      for (int lane = 0; lane < lanes; ++lane) {
        const bool outermost = (lane & lane_bits) == (length > 0 ? lane_bits : 0);
        values[lane] = static_cast<T>(outermost ? there : elsewhere);
      }
      return kdslash::bit_cast<Real>(values);
    };
    // `context.weight` is the anisotropy. The factor at the edge is that of the boundary condition, or 0 if the leg
    // goes to another rank. A real one joins the weight, and any other is kept as a phase.
    const T scale = static_cast<T>(context.weight(axis) * stencil_.scale(number));
    const auto edge = context.faces.active(axis) ? 0 : context.edge_factor(stencil_.leg(number).side());
    const bool real = edge.imag() == 0;
    if constexpr (phased) phases_[number] = {on_edge(real ? 1 : edge.real(), 1), on_edge(edge.imag(), 0)};
    any_phase_ = any_phase_ || !real;
    routes_[number] = {.first = std::max(-length, 0),
                       .span = static_cast<unsigned>(extent - std::abs(length)),
                       .inner = {length * stride, broadcast<Real>(scale)},
                       .wrapped = {(length + (length > 0 ? -extent : extent)) * stride,
                                   on_edge(real ? edge.real() * scale : scale, scale)},
                       .shift = {lane_bits, length > 0 ? lane_stride : -lane_stride}};
  }

  Stencil stencil_;
  Fermions<precision, Spin::count> in_;
  SiteOrder order_;
  Array<Route, count> routes_;
  Array<Complex<Real>, phased ? count : 1> phases_ = {};  // of the wrapped ways
  bool any_phase_ = false;
};

// On a GPU with several slices a site, the team follows each site's legs once, and keeps them in scratch for all of its
// slices. So links are loaded and expanded once, and their compression and phases can be run-time values.
template <Precision precision>
class SharedLegs : public OwnLegs<precision, 1, WilsonStencil<precision, 0>, true> {
  using Own = OwnLegs<precision, 1, WilsonStencil<precision, 0>, true>;

 public:
  using Real = Scalar<precision>;
  using Own::Own;

  // Its size is an odd number of packs, which spreads sites over the memory banks.
  struct Common {
    struct alignas(scratch_alignment<Real>) Slot {
      Matrix<Real> link;  // with the leg's weight and phase
    };
    Array<Slot, 8> slots;
    alignas(Pack) Array<int, 8> neighbours;  // the indices of their first slices
    int group;
  };
  struct Site {
    Place place;
    const Common* common;
    static constexpr bool active = true;
  };
  static constexpr int shared_bytes = sizeof(Common);
  static constexpr bool for_phases = false;

  KDSLASH_INLINE void prepare(const Team& team, const TeamWork& work) const {
    const Divisor& slices = this->order_.slices();
    share_out(team, 8 * slices.quotient(work.items), [&](int i) {
      const int number = i & 7;
      const auto site = this->order_.first_slice(slices.quotient(work.first) + (i >> 3));
      const Step<Real> step = Own::step(number, site);
      auto link =
          times(step.weight, this->stencil_.links.template load<1>(step.links, this->stencil_.leg(number).side()));
      if (this->any_phase_ && step.wraps) link = times(this->phases_[number], link);
      Common& common = reinterpret_cast<Common*>(work.legs)[i >> 3];
      common.slots[number].link = {link};
      common.neighbours[number] = step.neighbour;
      if (number == 0) common.group = site.place.group;
    });
    team.team_barrier();
  }

  KDSLASH_INLINE Site site(const TeamWork& work, int item) const {
    const int slice = this->order_.slices().take(item);
    const Common* const common = reinterpret_cast<const Common*>(work.legs) + item;
    return {{common->group, slice, 0}, common};
  }

  KDSLASH_INLINE static Step<Real> step(int number, const Site& site) {
    return {.neighbour = site.common->neighbours[number] + site.place.slice, .weight = 1};
  }

  KDSLASH_INLINE static HalfSpinor<Real> link_times(int number, const Site& site, const Step<Real>& /*step*/,
                                                    const HalfSpinor<Real>& half) {
    const auto slot = site.common->slots[number];  // a copy of all of it loads in whole packs
    return apply_link(slot.link, half);
  }
};

}  // namespace kdslash
