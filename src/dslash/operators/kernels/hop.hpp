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

 public:
  using Legs::Legs;
  using typename Legs::Site;

  KDSLASH_INLINE Value operator()(const Site& site) const {
    Value sum;
    write_sum(sum, site);
    return sum;
  }

  // `sum` is no part of the input.
  KDSLASH_STAGE void write_sum(Value& sum, const Site& site) const {
    StandIns stand_ins;
    if constexpr (!DeviceTraits::gpu) {
      if (site.faces != 0) Legs::make_stand_ins(stand_ins, site);
    }
    KDSLASH_UNROLL
    for (int i = 0; i < Spin::count; ++i) sum[i].re = sum[i].im = typename Legs::Real{};
    add_legs(sum, site, stand_ins, std::make_integer_sequence<int, Legs::count>());
  }

 private:
  // A leg's number is a constant, so its gamma matrix turns into additions and subtractions at compile time.
  template <int... numbers>
  KDSLASH_INLINE void add_legs(Value& sum, const Site& site, StandIns& stand_ins,
                               std::integer_sequence<int, numbers...> /*all*/) const {
    // `in_memory` changes no result. It leaves a CPU's sum there, where its compiler would else run out of registers.
    (add_leg<numbers>(Legs::lanes > 1 && numbers > 0 ? in_memory(sum) : sum, site, stand_ins), ...);
  }

  // Adds weight (1 ∓ γ_μ) U ψ from one neighbour. The projector has rank two, so only half of a spinor is multiplied by
  // U, and accumulate rebuilds the other half. The factor of a 16-bit ψ joins the weight, which saves 24 products.
  template <int number>
  KDSLASH_INLINE void add_leg(Value& sum, const Site& site, StandIns& stand_ins) const {
    const auto step = Legs::step(number, site);
    const auto psi = Legs::template neighbour<number>(step, stand_ins);
    auto half = Spin::template project<Input::bias>(number, psi.value);
    Spin::template accumulate<number>(sum, Legs::weight(number, step, psi.scale),
                                      Legs::link_times(number, site, step, half));
    // Nor does this, which keeps AMD's compiler from loading for more than a few legs ahead.
    if constexpr ((number + 1) % (Spin::count > 3 ? 2 : 4) == 0) finish_before_next_load<Spin::count>(sum);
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
