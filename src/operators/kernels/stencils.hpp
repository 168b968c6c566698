// A stencil says where each of its legs goes and whether it is negative at a site. The first eight legs use
// `links`, and any others `long_links`. hops.hpp says where the neighbours come from.
#pragma once

#include "operators/kernels/pass.hpp"

namespace kdslash {

struct Leg {
  int projector;  // as in Projector
  int axis;
  int step;  // signed length

  KDSLASH_INLINE int side() const { return 2 * axis + (step < 0 ? 1 : 0); }
};

// Half spinors cross a link. The recursion over legs folds away wherever the projector is a constant.
struct ProjectedSpin {
  static constexpr int count = 12;
  static constexpr int face_count = 6;

  template <int bias = 0, class Real, int leg = 0>
  KDSLASH_INLINE static HalfSpinor<Real> project(int projector, const Spinor<Real>& psi) {
    if constexpr (leg < 7) {
      if (projector != leg) return project<bias, Real, leg + 1>(projector, psi);
    }
    return Projector<leg>::template project<bias>(psi);
  }

  template <class Real, int leg = 0>
  KDSLASH_INLINE static void accumulate(int projector, Spinor<Real>& sum, const Real& weight,
                                        const HalfSpinor<Real>& half) {
    if (projector == leg) {
      Projector<leg>::accumulate(sum, weight, half);
    } else if constexpr (leg < 7) {
      accumulate<Real, leg + 1>(projector, sum, weight, half);
    }
  }
};

// All of a site's numbers cross a link.
template <int numbers>
struct WholeSpin {
  static constexpr int count = numbers;
  static constexpr int face_count = numbers;

  template <int bias = 0, class Real>
  KDSLASH_INLINE static Vector<Real, count> project(int /*projector*/, Vector<Real, count> psi) {
    KDSLASH_UNROLL
    for (int i = 0; i < count; ++i) psi[i] = psi[i] - Complex<Real>{broadcast<Real>(bias), broadcast<Real>(bias)};
    return psi;
  }

  template <class Real>
  KDSLASH_INLINE static void accumulate(int /*projector*/, Vector<Real, count>& sum, const Real& weight,
                                        const Vector<Real, count>& psi) {
    add(sum, weight, psi);
  }
};

// D = sum over legs of (1 ∓ gamma) U psi. In D†, each projector looks the opposite way.
template <Precision precision, int reals>
struct WilsonStencil {
  using Spin = ProjectedSpin;
  static constexpr int legs = 8;
  Links<precision, reals> links;
  int sense;

  WilsonStencil(const PassContext& context, const Pass& pass)
      : links(context.links, pass.parity), sense(pass.dagger == Dagger::Yes ? -1 : 1) {}

  KDSLASH_INLINE Leg leg(int number) const { return {number, axis_of(number), sense * sense_of(number)}; }
  KDSLASH_INLINE static bool negative(int /*number*/, const Point& /*p*/) { return false; }
};

// Of what a team keeps in scratch, so that a GPU moves it in whole packs.
template <class Real>
inline constexpr std::size_t scratch_alignment = std::max(alignof(Pack), alignof(Complex<Real>));

// What a site's slices have in common, which its team works out once and keeps in scratch. Its size is an odd number
// of packs, which spreads sites over the memory banks.
template <class Real>
struct SharedLegs {
  struct alignas(scratch_alignment<Real>) Slot {
    Matrix<Real> link;  // expanded, and with the leg's weight and phase
  };
  Array<Slot, 8> slots;
  alignas(Pack) Array<int, 8> neighbours;  // the indices of their first slices
  int group;
};

template <Precision precision>
struct SharedWilsonStencil : WilsonStencil<precision, 0> {
  using WilsonStencil<precision, 0>::WilsonStencil;
  using Shared = SharedLegs<Scalar<precision>>;
};

template <class Stencil>
concept SharesLinks = requires { typename Stencil::Shared; };

// H = sum over legs of ±eta U chi, and for the improved operator the same with long links and third neighbours.
// H† = -H is left to the site term.
template <Precision precision, int reals, bool improved>
struct StaggeredStencil {
  using Spin = WholeSpin<3>;
  static constexpr int legs = improved ? 16 : 8;
  Links<precision, improved ? 18 : reals> links;
  Links<precision, reals> long_links;
  LinkPhases<precision> long_phases;

  StaggeredStencil(const PassContext& context, const Pass& pass)
      : links(context.links, pass.parity),
        long_links(context.long_links, pass.parity),
        long_phases(context.long_links, pass.parity) {}

  KDSLASH_INLINE static Leg leg(int number) {
    return {0, axis_of(number % 8), (number < 8 ? 1 : 3) * sense_of(number)};
  }

  // Cells and ranks start at even coordinates, so local ones give the global phase.
  KDSLASH_INLINE static bool negative(int number, const Point& p) {
    return ((Point{p.t, p.t + p.x, p.t + p.x + p.y, 0}[axis_of(number % 8)] + number) & 1) != 0;
  }
};

template <Precision precision, int reals>
struct CovdevStencil {
  using Spin = WholeSpin<12>;
  static constexpr int legs = 1;
  Links<precision, reals> links;
  int side;

  CovdevStencil(const PassContext& context, const Pass& pass)
      : links(context.links, pass.parity), side(*context.stencil.only_leg ^ (pass.dagger == Dagger::Yes ? 1 : 0)) {}

  KDSLASH_INLINE Leg leg(int /*number*/) const { return {0, axis_of(side), sense_of(side)}; }
  KDSLASH_INLINE static bool negative(int /*number*/, const Point& /*p*/) { return false; }
};

template <class Stencil>
KDSLASH_INLINE auto link_scale(const Stencil& stencil, int number) {
  if constexpr (Stencil::legs > 8) {
    if (number >= 8) return stencil.long_links.scale();
  }
  return stencil.links.scale();
}

// Adds one leg to a site's sum: `face` is its projected neighbour, and `index` that of its links. Without `phased`,
// long links have no phase.
template <bool phased, class Stencil, class Real, class Sum, class Face>
KDSLASH_INLINE void add_leg(Sum& sum, const Stencil& stencil, int number, const Site& site, int index,
                            const Real& weight, const Face& face) {
  const Leg leg = stencil.leg(number);
  const Real signed_weight = stencil.negative(number, site.point) ? -weight : weight;
  Face moved;
  if constexpr (SharesLinks<Stencil>) {
    const auto slot = static_cast<const typename Stencil::Shared*>(site.shared)->slots[number];
    moved = transport(slot.link, face);
  } else if (number < 8) {
    moved = transport(stencil.links.template load<lanes_of<Real>>(index, leg.side()), face);
  } else if constexpr (Stencil::legs > 8) {
    moved = transport(stencil.long_links.template load<lanes_of<Real>>(index, leg.side()), face);
    if constexpr (phased && decltype(stencil.long_links)::compiled_reals != 18) {
      if (DeviceTraits::gpu || stencil.long_phases.any())
        moved = times(stencil.long_phases.template load<lanes_of<Real>>(index, leg.side()), moved);
    }
  }
  Stencil::Spin::accumulate(leg.projector, sum, signed_weight, moved);
}

}  // namespace kdslash
