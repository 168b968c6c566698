// The hop, from the rank's own sites. For Wilson fermions it is
//
//   (D ψ)(x) = Σ_μ (1 − γ_μ) U_μ(x) ψ(x + μ) + (1 + γ_μ) U_μ(x − μ)† ψ(x − μ),
//
// and each of the eight terms is a leg. `Legs` knows where they lead and holds their links: see legs.hpp.
#pragma once

#include "operators/kernels/legs.hpp"

namespace kdslash {

template <Precision precision, class Legs>
class InteriorHop : public Legs {
  using Spin = typename Legs::Spin;
  using Input = Fermions<precision, Spin::count>;
  using Value = Vector<typename Legs::Real, Spin::count>;

 public:
  InteriorHop(const PassContext& context, const Pass& pass, const Blocking& blocking)
      : Legs(context, pass, blocking), in_(pass.in) {}

  KDSLASH_STAGE Value operator()(const typename Legs::Site& site) const {
    Value sum = zeros<typename Legs::Real, Spin::count>();
    add_legs(sum, site, std::make_integer_sequence<int, Legs::count>());
    return sum;
  }

 private:
  // A leg's number is a constant, so its gamma matrix turns into additions and subtractions at compile time.
  template <int... numbers>
  KDSLASH_INLINE void add_legs(Value& sum, const typename Legs::Site& site,
                               std::integer_sequence<int, numbers...> /*all*/) const {
    (add_leg<numbers>(sum, site), ...);
  }

  // Adds weight (1 ∓ γ_μ) U ψ from one neighbour. The projector has rank two, so only half of a spinor is multiplied by
  // U, and accumulate rebuilds the other half. The factor of a 16-bit ψ joins the weight, which saves 24 products.
  template <int number>
  KDSLASH_INLINE void add_leg(Value& sum, const typename Legs::Site& site) const {
    const auto step = Legs::step(number, site);
    Value spare;  // which a host may use to hold ψ
    const auto psi = in_.template load_neighbour<Legs::lanes>(step.neighbour, step.shift, spare);
    const auto half = Spin::template project<Input::bias>(number, psi.value);
    Spin::accumulate(number, sum, step.weight * psi.scale, Legs::link_times(number, site, step, half));
    avoid_spills<number>(sum);
  }

  // Hints between legs, which change no result. Each keeps one kind of compiler from running out of registers.
  template <int number>
  KDSLASH_INLINE static void avoid_spills(Value& sum) {
    constexpr bool spinor = Spin::count > 3;
    if constexpr (Legs::lanes > 1 && spinor) keep_in_memory(sum);
    if constexpr ((number + 1) % (spinor ? 2 : 4) == 0) finish_before_next_load<Spin::count>(sum);
  }

  Input in_;
};

}  // namespace kdslash
