// The hop. For Wilson fermions it is
//
//   (D ψ)(x) = Σ_μ (1 − γ_μ) U_μ(x) ψ(x + μ) + (1 + γ_μ) U_μ(x − μ)† ψ(x − μ),
//
// and each of the eight terms is a leg. `Legs` knows where they lead and holds their links: see legs.hpp.
#pragma once

#include "operators/kernels/legs.hpp"

namespace kdslash {

template <Precision precision, class Legs>
class SiteHop : public Legs {
  using Spin = typename Legs::Spin;
  using Input = Fermions<precision, Spin::count>;
  using StandIns = typename Legs::StandIns;
  using Value = Vector<typename Legs::Real, Spin::count>;
  using Sum = RunningSum<typename Legs::Real, Spin::count>;

 public:
  using Legs::Legs;
  using typename Legs::Site;

  KDSLASH_INLINE Value operator()(const Site& site) const {
    Value sum;
    write_sum(sum, site);
    return sum;
  }

  // `result` is no part of the input.
  KDSLASH_STAGE void write_sum(Value& result, const Site& site) const {
    StandIns stand_ins;
    if constexpr (!DeviceTraits::gpu) {
      if (site.faces != 0) Legs::make_stand_ins(stand_ins, site);
    }
    add_legs(result, site, stand_ins, std::make_integer_sequence<int, Legs::count>());
  }

 private:
  template <int... numbers>
  KDSLASH_INLINE void add_legs(Value& result, const Site& site, StandIns& stand_ins,
                               std::integer_sequence<int, numbers...> /*all*/) const {
    Sum sum(result);
    if constexpr (!DeviceTraits::gpu && Spin::count == 3) {
      // A host takes staggered legs in a loop, which unlike 16 copies fits its cache of decoded instructions. Short and
      // long ones alternate, since memory serves two streams faster than one.
      KDSLASH_ROLLED
      for (int side = 0; side < 8; ++side) {
        add_leg<0>(sum, site, stand_ins, side);
        if constexpr (Legs::count > 8) add_leg<8>(sum, site, stand_ins, 8 + side);
      }
    } else {
      // A leg's number is a constant here, so its gamma matrix turns into additions and subtractions at compile time.
      (add_leg<numbers>(sum, site, stand_ins), ...);
    }
    sum.finish();
  }

  // Adds weight (1 ∓ γ_μ) U ψ from one neighbour. The projector has rank two, so only half of a spinor is multiplied by
  // U, and accumulate rebuilds the other half. The factor of a 16-bit ψ joins the weight, which saves 24 products.
  // `kind` is the leg's number, or in a loop that of the first leg.
  template <int kind>
  KDSLASH_INLINE void add_leg(Sum& sum, const Site& site, StandIns& stand_ins, int number = kind) const {
    const auto step = Legs::step(number, site);
    const auto psi = Legs::template neighbour<kind>(step, stand_ins);
    auto half = Spin::template project<Input::bias>(number, psi.value);
    Spin::template accumulate<kind>(sum, Legs::weight(number, step, psi.scale),
                                    Legs::link_times(number, site, step, half));
    sum.template end_leg<kind>();
  }
};

// D = 1, for a pass that applies a site term alone.
template <Precision precision, int width, int count>
class NoHop : public HopDefaults {
 public:
  using Real = Lanes<Scalar<precision>, width>;
  static constexpr int lanes = width;
  NoBoundary boundary;

  NoHop(const PassContext& context, const Pass& pass)
      : boundary(context, pass, 0),
        in_(pass.in),
        slices_(context.slices),
        items_(context.layout.groups * context.slices) {}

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
