// A stencil says where each of its legs goes, which spins cross it, and which link they cross.
#pragma once

#include "operators/kernels/team_work.hpp"

namespace kdslash {

struct Leg {
  int axis;
  int length;  // negative if it goes backward

  // Which of a site's eight links it takes, and through which face it may leave the rank.
  KDSLASH_INLINE int side() const { return 2 * axis + (length < 0 ? 1 : 0); }
};

// Half spinors cross a link, and leg n has Projector<n>. The recursion looks for that n. In a hop it is a
// constant, and the search folds away.
struct ProjectedSpin {
  static constexpr int count = 12;
  static constexpr int face_count = 6;

  // Whether a leg takes the lower half of a spinor as it is. The others add a multiple of that to the upper half.
  KDSLASH_INLINE static constexpr bool in_second_half(int leg) { return leg == 6; }

  template <int bias = 0, int leg = 0, class AnySpinor>
  KDSLASH_INLINE static auto project(int projector, const AnySpinor& psi) -> HalfSpinor<decltype(psi[0].re)> {
    if constexpr (leg < 7) {
      if (projector != leg) return project<bias, leg + 1>(projector, psi);
    }
    return Projector<leg>::template project<bias>(psi);
  }

  template <int leg, class Real, class Half>
  KDSLASH_INLINE static void accumulate(RunningSum<Real, 12>& sum, const Real& weight, const Half& half) {
    Projector<leg>::accumulate(sum, weight, half);
  }
};

// All of a site's numbers cross a link.
template <int numbers>
struct WholeSpin {
  static constexpr int count = numbers;
  static constexpr int face_count = numbers;

  KDSLASH_INLINE static constexpr bool in_second_half(int /*leg*/) { return false; }

  template <int bias = 0, class Real>
  KDSLASH_INLINE static Vector<Real, count> project(int /*projector*/, Vector<Real, count> psi) {
    KDSLASH_UNROLL
    for (int i = 0; i < count; ++i) psi[i] = psi[i] - Complex<Real>{broadcast<Real>(bias), broadcast<Real>(bias)};
    return psi;
  }

  template <int leg, class Real, class Spins>
  KDSLASH_INLINE static void accumulate(RunningSum<Real, count>& sum, const Real& weight, const Spins& psi) {
    for_each_element(psi, [&](int i, const Complex<Real>& z) KDSLASH_INLINE_LAMBDA { sum.add(i, weight, z); });
  }
};

// What stencils share whose legs all have one of a site's eight links, and no sign of their own.
template <Precision precision, int packing, bool narrow = precision == Precision::Half>
struct ShortLinks {
  Links<precision, packing, narrow> links;

  ShortLinks(const PassContext& context, const Pass& pass) : links(context.links, pass.parity) {}

  // The true links are this multiple of those that are stored.
  KDSLASH_INLINE Scalar<precision> scale(int /*number*/) const { return links.scale(); }
  KDSLASH_INLINE static bool negative(int /*number*/, const Point& /*p*/) { return false; }

  KDSLASH_INLINE auto link(int /*number*/, int side, int index) const { return links.template load<1>(index, side); }

  // `index` is that of the site's links. Backward links are stored as their adjoints, so both senses are alike.
  template <int lanes, bool phased, class Spins>
  KDSLASH_INLINE auto link_times(int /*number*/, int side, int index, const Spins& spins) const {
    return links.times(index, side, spins);
  }
};

// Leg 2 μ has 1 − γ_μ and goes forward, and leg 2 μ + 1 has 1 + γ_μ and goes backward. In D† each keeps its projector
// and goes the other way, so the adjoint needs no kernel of its own.
template <Precision precision, int packing>
struct WilsonStencil : ShortLinks<precision, packing> {
  using Spin = ProjectedSpin;
  static constexpr int legs = 8;
  int sense;

  WilsonStencil(const PassContext& context, const Pass& pass)
      : ShortLinks<precision, packing>(context, pass), sense(pass.dagger == Dagger::Yes ? -1 : 1) {}

  KDSLASH_INLINE Leg leg(int number) const { return {axis_of(number), sense * sense_of(number)}; }
};

// H = sum over legs of ±eta U chi, and for the improved operator the same with long links and third neighbours.
// H† = -H is left to the site term.
// With long links, `packing` is theirs, and fat ones keep all 18 reals.
template <Precision precision, int packing, bool improved,
          class Short = ShortLinks<precision, improved && (packing > 0) ? 18 : packing, precision != Precision::Single>>
struct StaggeredStencil : Short {
  using Spin = WholeSpin<3>;
  static constexpr int legs = improved ? 16 : 8;
  Links<precision, packing == in_bytes ? in_nibbles : packing, precision != Precision::Single> long_links;
  LinkPhases<precision> long_phases;

  StaggeredStencil(const PassContext& context, const Pass& pass)
      : Short(context, pass),
        long_links(context.long_links, pass.parity),
        long_phases(context.long_links, pass.parity) {}

  KDSLASH_INLINE static Leg leg(int number) { return {axis_of(number % 8), (number < 8 ? 1 : 3) * sense_of(number)}; }
  KDSLASH_INLINE auto scale(int number) const {
    return improved && number >= 8 ? long_links.scale() : this->links.scale();
  }

  // Ranks start at even coordinates, so local ones give the global phase.
  KDSLASH_INLINE static bool negative(int number, const Point& p) { return negative_staggered_leg(number % 8, p); }

  KDSLASH_INLINE Matrix<Scalar<precision>> link(int number, int side, int index) const {
    if (!improved || number < 8) return Short::link(number, side, index);
    const auto stored = long_links.template load<1>(index, side);
    if (!long_phases.any()) return stored;
    return {times(long_phases.template load<1>(index, side), stored)};
  }

  // Compressed long links in U(3) are stored divided by a phase, which only a `phased` kernel puts back.
  template <int lanes, bool phased, class Spins>
  KDSLASH_INLINE Spins link_times(int number, int side, int index, const Spins& spins) const {
    if (!improved || number < 8) return worked_out(this->links.times(index, side, spins));
    const Spins moved = worked_out(long_links.times(index, side, spins));
    const bool turns = phased && packing != 18 && packing != in_bytes && (DeviceTraits::gpu || long_phases.any());
    return turns ? times(long_phases.template load<lanes>(index, side), moved) : moved;
  }
};

template <Precision precision, int packing>
struct CovdevStencil : ShortLinks<precision, packing> {
  using Spin = WholeSpin<12>;
  static constexpr int legs = 1;
  int side;

  CovdevStencil(const PassContext& context, const Pass& pass)
      : ShortLinks<precision, packing>(context, pass),
        side(*context.stencil.only_leg ^ (pass.dagger == Dagger::Yes ? 1 : 0)) {}

  KDSLASH_INLINE Leg leg(int /*number*/) const { return {axis_of(side), sense_of(side)}; }
};

}  // namespace kdslash
