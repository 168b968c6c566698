// The legs of a host's hop, where each number is a SIMD vector with one site in each lane (see layout.hpp).
//
// Most of them find their neighbour in the same lane, and have no phase. Whatever the others need is done to the
// projected ψ, behind one branch.
#pragma once

#include "operators/kernels/legs.hpp"

namespace kdslash {

// One leg from one group.
struct LaneStep {
  int number;
  const Neighbour& end;
  int neighbour;  // its index in the input field
  int links;      // as in Step
};

template <Precision precision, int width, class Stencil>
class VectorLegs : public HopSites<precision, Stencil, true> {
  using Sites = HopSites<precision, Stencil, true>;
  using T = Scalar<precision>;
  // A half spinor leaves no register for a weight, so that goes into ψ. But the norm of a 16-bit ψ needs one anyway.
  static constexpr bool weighs_psi = Stencil::Spin::count > 3 && precision != Precision::Half;

 public:
  using Real = Lanes<T, width>;
  using Sites::boundary;
  using Sites::count;
  using StandIns = Array<typename Boundary<precision, typename Stencil::Spin>::StandIn, count>;
  static constexpr int lanes = width;
  static constexpr bool for_phases = true;

  VectorLegs(const PassContext& context, const Pass& pass, const LaunchShape& shape)
      : Sites(context, pass, shape),
        table_(context.neighbours.value().tables.at(pass.parity).data()),
        ways_(context.neighbours.value().ways.data()) {
    for (int number = 0; number < count; ++number) {
      scales_[number] = Sites::scale_of(context, number);
      phases_[number] = Sites::phase_of(context, number);
      if (context.faces.active(stencil_.leg(number).axis)) split_legs_ |= 1U << number;
      any_scale_ = any_scale_ || scales_[number] != 1;
    }
  }

  KDSLASH_INLINE bool advance(Site& site) const { return order_.advance(site, boundary.keeps_rows()); }

  KDSLASH_INLINE LaneStep step(int number, const Site& site) const {
    const Leg leg = stencil_.leg(number);
    const Neighbour& end = table_[std::size_t{std::max(count, 8)} * site.place.group + number / 8 * 8 + leg.side()];
    return {number, end, in_.index(site.place) + end.distance,
            stencil_.links.record(site.place.group * lanes, /*inner_time=*/leg.axis == 3 && !end.moves)};
  }

  // A host finds an exterior site's ghosts ahead of its hop, which then has no branch for them.
  KDSLASH_STAGE void make_stand_ins(StandIns& stand_ins, const Site& site) const {
    for (unsigned left = split_legs_; left != 0; left &= left - 1) {
      const int number = lowest_bit(left);
      if (const LaneStep leg = step(number, site); leg.end.leaves)
        boundary.template stand_in<lanes>(stand_ins[number], number, stencil_.leg(number), site, leg.neighbour);
    }
  }

  template <int kind>
  KDSLASH_INLINE auto neighbour(const LaneStep& step, StandIns& stand_ins) const {
    // One address, chosen ahead of the loads, or the compiler makes a choice for each of them.
    char* const first =
        step.end.leaves ? stand_ins[step.number].first_word : in_.records().template first_word<lanes>(step.neighbour);
    const decltype(in_) field({reinterpret_cast<Pack*>(&in_memory(*first))});
    return field.template load_neighbour<lanes>(0);
  }

  KDSLASH_INLINE Real weight(int number, const LaneStep& step, Real scale) const {
    if constexpr (weighs_psi) return broadcast<Real>(1);
    const LaneWay& way = ways_[step.end.way];
    if constexpr (precision == Precision::Half) scale = permute(scale, in_lanes<LaneIndex<Real>>(way.from));
    return scales_[number] * in_lanes<Real>(way.signs) * scale;
  }

  // The product refers to `spins`, which an irregular leg changes.
  template <int numbers>
  KDSLASH_INLINE auto link_times(int number, const Site& /*site*/, const LaneStep& step,
                                 Vector<Real, numbers>& spins) const {
    adjust(number, step, spins);
    return stencil_.template link_times<lanes, true>(number, stencil_.leg(number).side(), step.links, spins);
  }

 protected:
  using Sites::in_;
  using Sites::order_;
  using Sites::stencil_;

  template <int numbers>
  KDSLASH_INLINE void adjust(int number, const LaneStep& step, Vector<Real, numbers>& spins) const {
    if (step.end.moves || (weighs_psi && any_scale_)) [[unlikely]] {
      const LaneWay& way = ways_[step.end.way];
      const auto from = in_lanes<LaneIndex<Real>>(way.from);
      KDSLASH_UNROLL
      for (int i = 0; i < numbers; ++i) spins[i] = {permute(spins[i].re, from), permute(spins[i].im, from)};
      if constexpr (weighs_psi) spins = times(Real(scales_[number] * in_lanes<Real>(way.signs)), spins);
      if (const Complex<T> phase = phases_[number]; phase.im != 0) [[unlikely]] {
        const Real crosses = in_lanes<Real>(way.crosses);
        spins = times(Complex<Real>{crosses * phase.re + (1 - crosses), crosses * phase.im}, spins);
      }
    }
  }

 private:
  const Neighbour* table_;
  const LaneWay* ways_;
  Array<T, count> scales_;
  Array<Complex<T>, count> phases_;
  bool any_scale_ = false;
  unsigned split_legs_ = 0;  // a bit for each along a split axis
};

// For several slices a site. The team loads and expands each site's links once, into scratch, as SharedLegs does on a
// GPU.
template <Precision precision>
class SharedVectorLegs : public VectorLegs<precision, simd_lanes<precision>, WilsonStencil<precision, any_packing>> {
  using Own = VectorLegs<precision, simd_lanes<precision>, WilsonStencil<precision, any_packing>>;

 public:
  using Own::Own;
  using typename Own::Real;
  using SiteLinks = Array<Vector<Real, 9>, 8>;  // by leg
  struct Site : kdslash::Site {
    const SiteLinks* links;
  };
  static constexpr int shared_bytes = sizeof(SiteLinks);

  KDSLASH_STAGE void prepare(const Team& /*team*/, const TeamWork& work) const {
    auto* links = reinterpret_cast<SiteLinks*>(work.legs);
    for (int item = 0; item < work.items; item += this->order_.slices().value(), ++links) {
      const auto site = Own::site(work, item);
      for (int side = 0; side < 8 && site.faces != Site::skipped; ++side) {
        // In the order of storage, which for D† is not that of the legs.
        const int number = this->stencil_.leg(side).side();
        auto link = this->stencil_.links.template load<Own::lanes>(Own::step(number, site).links, side);
        KDSLASH_UNROLL
        for (int i = 0; i < 9; ++i) (*links)[number][i] = {link[i].re, link[i].im};
      }
    }
  }

  KDSLASH_INLINE Site site(const TeamWork& work, int item) const {
    return {Own::site(work, item),
            reinterpret_cast<const SiteLinks*>(work.legs) + this->order_.slices().quotient(item)};
  }

  KDSLASH_INLINE bool advance(Site& site) const { return ++site.place.slice < this->order_.slices().value(); }

  KDSLASH_INLINE auto link_times(int number, const Site& site, const auto& step, HalfSpinor<Real>& half) const {
    using Rows = StoredRows<std::min(precision, Precision::Single), 18, Own::lanes, /*prefetches=*/false>;
    this->adjust(number, step, half);
    return RowByRow<Rows, Real, 6>{Rows(reinterpret_cast<const char*>(&(*site.links)[number]), nullptr), half};
  }
};

}  // namespace kdslash
