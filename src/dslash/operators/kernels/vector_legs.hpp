// The legs of a host's hop, where each number is a SIMD vector with one site in each lane (see layout.hpp).
//
// They follow the routes of OwnLegs within a cell. Most of them have a weight of 1 and no phase, and find their
// neighbour in the same lane. Whatever the others need is done to the projected ψ, behind one branch.
#pragma once

#include "operators/kernels/legs.hpp"

namespace kdslash {

template <class T>
struct LaneStep : Step<T> {
  const LaneWay& way;
};

template <Precision precision, int width, class Stencil>
class VectorLegs : public OwnLegs<precision, width, Stencil, true> {
  using Own = OwnLegs<precision, width, Stencil, true>;
  using T = Scalar<precision>;
  // A half spinor leaves no register for a weight, so that goes into ψ. But the norm of a 16-bit ψ needs one anyway.
  static constexpr bool weighs_psi = Stencil::Spin::count > 3 && precision != Precision::Half;

 public:
  using typename Own::Spin;
  using Real = Lanes<T, width>;
  using StandIns = Array<typename Boundary<precision, Spin>::StandIn, Own::count>;

  VectorLegs(const PassContext& context, const Pass& pass, const LaunchShape& shape)
      : Own(context, pass, shape), maps_(&*context.lane_maps), parity_(pass.parity) {}

  KDSLASH_INLINE bool advance(Site& site) const { return this->order_.advance(site, this->boundary.keeps_rows()); }

  // The boundary's factor is left to the way, since it differs between lanes.
  KDSLASH_INLINE LaneStep<T> step(int number, const Site& site) const {
    Step<T> step = Own::step(number, site);
    const LaneWay& way =
        maps_->way(colour_of(site.point, parity_), this->stencil_.leg(number).side(), number >= 8, step.wraps);
    const T weight = this->routes_[number].inner.weight;
    step.weight = this->stencil_.negative(number, site.point) ? -weight : weight;
    step.leaves = way.moves && this->routes_[number].split;
    step.links = this->stencil_.links.record(site.place.group * width,
                                             /*inner_time=*/this->stencil_.leg(number).axis == 3 && !way.moves);
    return {step, way};
  }

  // A host copies an exterior site's ghosts ahead of its hop, which then has no branch for them.
  KDSLASH_STAGE void make_stand_ins(StandIns& stand_ins, const Site& site) const {
    for (int number = 0; number < Own::count; ++number) {
      if (!this->routes_[number].split) continue;
      if (const LaneStep<T> leg = step(number, site); leg.leaves)
        this->boundary.template stand_in<width>(stand_ins[number], number, this->stencil_.leg(number), site,
                                                leg.neighbour);
    }
  }

  template <int number>
  KDSLASH_INLINE auto neighbour(const LaneStep<T>& step, StandIns& stand_ins) const {
    const auto field = step.leaves ? this->boundary.field_of(stand_ins[number]) : this->in_;
    return field.template load_neighbour<width>(step.leaves ? 0 : step.neighbour);
  }

  KDSLASH_INLINE Real weight(int /*number*/, const LaneStep<T>& step, Real scale) const {
    if constexpr (weighs_psi) return broadcast<Real>(1);
    if (step.way.plain) return step.weight * scale;
    if constexpr (precision == Precision::Half) scale = permute(scale, in_lanes<LaneIndex<Real>>(step.way.from));
    return step.weight * in_lanes<Real>(step.way.signs) * scale;
  }

  // The product refers to `spins`, which an irregular leg changes.
  template <int count>
  KDSLASH_INLINE auto link_times(int number, const Site& /*site*/, const LaneStep<T>& step,
                                 Vector<Real, count>& spins) const {
    adjust(number, step, spins);
    return this->stencil_.template link_times<width, true>(number, this->stencil_.leg(number).side(), step.links,
                                                           spins);
  }

 protected:
  template <int count>
  KDSLASH_INLINE void adjust(int number, const LaneStep<T>& step, Vector<Real, count>& spins) const {
    // A ψ that is read in place has not asked for the next one, as a load does. Colour vectors are so small that their
    // neighbours along x and y are still in the cache.
    if (precision != Precision::Half && (count > 3 || this->stencil_.leg(number).axis >= 2))
      this->in_.prefetch_next(step.neighbour);
    if (step.way.moves || (weighs_psi && step.weight != 1)) [[unlikely]] {
      const auto from = in_lanes<LaneIndex<Real>>(step.way.from);
      KDSLASH_UNROLL
      for (int i = 0; i < count; ++i) spins[i] = {permute(spins[i].re, from), permute(spins[i].im, from)};
      if constexpr (weighs_psi) spins = times(Real(step.weight * in_lanes<Real>(step.way.signs)), spins);
      if (this->any_phase_) [[unlikely]] {
        const Real crosses = in_lanes<Real>(step.way.crosses);
        const Complex<T> phase = this->phases_[number];
        spins = times(Complex<Real>{crosses * phase.re + (1 - crosses), crosses * phase.im}, spins);
      }
    }
  }

 private:
  const LaneMaps* maps_;
  int parity_;
};

// For compressed or 16-bit links and several slices a site. The team expands each site's links once, into scratch, as
// SharedLegs does on a GPU.
template <Precision precision>
class SharedVectorLegs : public VectorLegs<precision, simd_lanes<precision>, WilsonStencil<precision, any_packing>> {
  using Own = VectorLegs<precision, simd_lanes<precision>, WilsonStencil<precision, any_packing>>;

 public:
  using Own::Own;
  using typename Own::Real;
  using SiteLinks = Array<Array<Vector<Real, 3>, 3>, 8>;  // by leg and row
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
        for (int i = 0; i < 9; ++i) (*links)[number][i / 3][i % 3] = {link[i].re, link[i].im};
      }
    }
  }

  KDSLASH_INLINE Site site(const TeamWork& work, int item) const {
    return {Own::site(work, item),
            reinterpret_cast<const SiteLinks*>(work.legs) + this->order_.slices().quotient(item)};
  }

  KDSLASH_INLINE bool advance(Site& site) const { return ++site.place.slice < this->order_.slices().value(); }

  KDSLASH_INLINE auto link_times(int number, const Site& site, const auto& step, HalfSpinor<Real>& half) const {
    using Rows = StoredRows<Real, 3, sizeof(Vector<Real, 3>)>;
    this->adjust(number, step, half);
    return RowByRow<Rows, Real, 6>{Rows((*site.links)[number][0]), half};
  }
};

}  // namespace kdslash
