// The legs of a host's hop, where each number is a SIMD vector with one site in each lane (see layout.hpp).
//
// They lead where OwnLegs does. But most of them have a weight of 1 and no phase, and find their neighbour in the same
// lane. Whatever the others need is done to the projected ψ, behind one branch that is rarely taken.
#pragma once

#include "operators/kernels/legs.hpp"

namespace kdslash {

template <Precision precision, class Stencil>
class VectorLegs : public OwnLegs<precision, simd_lanes<precision>, Stencil, true> {
  using Own = OwnLegs<precision, simd_lanes<precision>, Stencil, true>;
  // A half spinor leaves no register for a weight, so that goes into ψ. But the norm of a 16-bit ψ needs one anyway.
  static constexpr bool weighs_psi = Stencil::Spin::count > 3 && precision != Precision::Half;

 public:
  using typename Own::Real;

  VectorLegs(const PassContext& context, const Pass& pass, const LaunchShape& shape) : Own(context, pass, shape) {
    for (int number = 0; number < Own::count; ++number) {
      const auto& route = this->routes_[number];
      irregular_[number] = {weighs_psi && !is_one(route.inner.weight),
                            (weighs_psi && !is_one(route.wrapped.weight)) || route.shift.mask != 0 || this->any_phase_};
    }
  }

  KDSLASH_INLINE bool advance(Site& site) const { return this->order_.advance(site, this->boundary.keeps_rows()); }

  KDSLASH_INLINE Real weight(int number, const Step<Real>& step, Real scale) const {
    if constexpr (weighs_psi) return broadcast<Real>(1);
    if (precision == Precision::Half && step.wraps) scale = shift_lanes(scale, this->routes_[number].shift);
    return step.weight * scale;
  }

  // The product refers to `spins`, which an irregular leg changes.
  template <int count>
  KDSLASH_INLINE auto link_times(int number, const Site& /*site*/, const Step<Real>& step,
                                 Vector<Real, count>& spins) const {
    adjust(number, step, spins);
    return this->stencil_.template link_times<Own::lanes, true>(number, this->stencil_.leg(number).side(), step.links,
                                                                spins);
  }

 protected:
  template <int count>
  KDSLASH_INLINE void adjust(int number, const Step<Real>& step, Vector<Real, count>& spins) const {
    // A ψ that is read in place has not asked for the next one, as a load does. Colour vectors are so small that their
    // neighbours along x and y are still in the cache.
    if (precision != Precision::Half && (count > 3 || this->stencil_.leg(number).axis >= 2))
      this->in_.prefetch_next(step.neighbour);
    if (irregular_[number][step.wraps]) [[unlikely]] {
      const LaneShift shift = step.wraps ? this->routes_[number].shift : LaneShift{};
      KDSLASH_UNROLL
      for (int i = 0; i < count; ++i) spins[i] = {shift_lanes(spins[i].re, shift), shift_lanes(spins[i].im, shift)};
      if constexpr (weighs_psi) spins = times(step.weight, spins);
      if (this->any_phase_ && step.wraps) [[unlikely]]
        spins = times(this->phases_[number], spins);
    }
  }

 private:
  static bool is_one(const Real& weight) {
    return std::ranges::count(kdslash::bit_cast<std::array<Scalar<precision>, Own::lanes>>(weight), 1) == Own::lanes;
  }

  Array<Array<bool, 2>, Own::count> irregular_;  // whether the inner and the wrapped way take the branch
};

// For compressed or 16-bit links and several slices a site. The team expands each site's links once, into scratch, as
// SharedLegs does on a GPU.
template <Precision precision>
class SharedVectorLegs : public VectorLegs<precision, WilsonStencil<precision, any_packing>> {
  using Own = VectorLegs<precision, WilsonStencil<precision, any_packing>>;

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

  KDSLASH_INLINE auto link_times(int number, const Site& site, const Step<Real>& step, HalfSpinor<Real>& half) const {
    using Rows = StoredRows<Real, 3, sizeof(Vector<Real, 3>)>;
    this->adjust(number, step, half);
    return RowByRow<Rows, Real, 6>{Rows((*site.links)[number][0]), half};
  }
};

}  // namespace kdslash
