// The hops of a pass other than the interior one: the legs that leave the rank, and no legs at all.
#pragma once

#include "halo/face_packer.hpp"
#include "operators/kernels/stencils.hpp"

namespace kdslash {

// The neighbours come from the ghost faces, whose spins the sender has projected. One item has all such legs of its
// site, so no two threads write the same site.
template <Precision precision, int width, class Stencil>
class ExteriorHop : public HopDefaults {
  using Spin = typename Stencil::Spin;
  using T = Scalar<precision>;

 public:
  using Real = Lanes<T, width>;
  static constexpr int lanes = width;

  ExteriorHop(const PassContext& context, const Pass& pass)
      : stencil_(context, pass),
        out_(pass.out),
        ghosts_(*context.exchange, &Exchange::ghost, context.face_precision),
        handshake_(context.exchange->handshake()),
        layout_(context.layout),
        faces_(context.faces),
        slices_(context.slices),
        parity_(pass.parity),
        forward_(factors(context, 0)),
        backward_(factors(context, 1)) {}

  int items() const { return faces_.boundary_sites() * slices_.value(); }

  KDSLASH_INLINE void prepare(const Team& team, const TeamWork& /*work*/) const {
    if constexpr (DeviceTraits::gpu) handshake_.by_all_teams(team);
  }

  KDSLASH_INLINE Site site(const TeamWork& work, int item) const {
    item += work.first;
    const int slice = slices_.take(item);
    Point p;
    const bool owned = faces_.boundary_site(item, parity_, p);
    const Place place = layout_.place(p, slice);
    // The site term will add the interior's result, which can be on its way while the legs are computed.
    out_.anticipate(out_.index(place));
    return {p, place, owned};
  }

  KDSLASH_STAGE Vector<Real, Spin::count> operator()(const Site& site) const {
    auto sum = zeros<Real, Spin::count>();
    unsigned leaving = 0;
    KDSLASH_UNROLL
    for (int number = 0; number < Stencil::legs; ++number) {
      const Leg leg = stencil_.leg(number);
      leaving |= faces_.leaves(site.point, leg.axis, leg.length) ? 1U << number : 0;
    }
    // The threads of a warp take their first legs together, whichever those are, then their second.
    KDSLASH_ROLLED
    for (; leaving != 0; leaving &= leaving - 1) {
      const int number = lowest_bit(leaving);
      const Leg leg = stencil_.leg(number);
      const auto ghost =
          ghosts_.load(leg.side(), faces_.index(site.point, leg.axis, leg.length) * slices_.value() + site.place.slice);
      const auto spins = times(convert<Real>(leg.length > 0 ? forward_[leg.axis] : backward_[leg.axis]), ghost.value);
      const Real weight = stencil_.scale(number) * ghost.scale;
      const int links = site.place.group * layout_.lanes + site.place.lane;
      Spin::accumulate(number, sum, stencil_.negative(number, site.point) ? -weight : weight,
                       stencil_.template link_times<lanes, true>(number, leg.side(), links, spins));
    }
    return sum;
  }

 private:
  // The anisotropy and the boundary's factor, of the legs of one sense.
  static PerAxis<Complex<T>> factors(const PassContext& context, int sense) {
    const auto along = [&](int axis) {
      return to_kernel<T>(context.weight(axis) * context.edge_factor(2 * axis + sense));
    };
    return {along(0), along(1), along(2), along(3)};
  }

  Stencil stencil_;
  Fermions<precision, Spin::count> out_;
  FaceBuffers<precision, Spin::face_count, lanes> ghosts_;
  Handshake handshake_;
  Layout layout_;
  Faces faces_;
  Divisor slices_;
  int parity_;
  PerAxis<Complex<T>> forward_;
  PerAxis<Complex<T>> backward_;
};

// D = 1, for a pass that applies a site term alone.
template <Precision precision, int width, int count>
class NoHop : public HopDefaults {
 public:
  using Real = Lanes<Scalar<precision>, width>;
  static constexpr int lanes = width;

  NoHop(const PassContext& context, const Pass& pass)
      : in_(pass.in), slices_(context.slices), items_(context.layout.groups * context.slices) {}

  int items() const { return items_; }

  KDSLASH_INLINE Site site(const TeamWork& work, int item) const {
    item += work.first;
    const int slice = slices_.take(item);
    return {{}, {item, slice, 0}};
  }

  KDSLASH_INLINE auto operator()(const Site& site) const { return in_.template load<lanes>(in_.index(site.place)); }

 private:
  Fermions<precision, count> in_;
  Divisor slices_;
  int items_;
};

}  // namespace kdslash
