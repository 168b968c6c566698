// A Dirac operator as the system that a method iterates on.
#pragma once

#include "kdslash/krylov.hpp"
#include "operators/operator_impl.hpp"

namespace kdslash {

// For the form F of a recipe.
enum class Role : std::uint8_t {
  Plain,     // F
  Adjoint,   // F†
  Positive,  // F† F, or F itself if that is positive
};

inline Sites other_parity(Sites parity) { return parity == Sites::Even ? Sites::Odd : Sites::Even; }

inline Role role_of(Dagger dagger) { return dagger == Dagger::Yes ? Role::Adjoint : Role::Plain; }

// Recipe::Iterated, which is L S R; or Recipe::Schur where L and R are 1.
Recipe iterated_recipe(const Operator& dirac);

// It needs no inverse that F does not need, so a massless staggered operator serves too.
class DiracSystem : public SchurSystem {
 public:
  DiracSystem(const Operator& dirac, Recipe own_recipe, Role own_role)
      : SchurSystem(dirac, {}), recipe(own_recipe), role(own_role) {}

  Recipe recipe;  // Iterated or Schur; for Role::Positive also Full
  Role role;

  const Operator& dirac() const { return dirac_; }
  Dagger direction() const { return role == Role::Adjoint ? Dagger::Yes : Dagger::No; }

  FermionField make_field() const override;
  bool positive() const override { return role == Role::Positive || SchurSystem::positive(); }
  bool around_one() const override {
    return !positive() && dirac_.impl().description().schur.spectrum == Spectrum::RightHalfPlane;
  }
  double bytes() const override { return (squares() ? 2 : 1) * SchurSystem::bytes(); }
  double flops() const override { return (squares() ? 2 : 1) * SchurSystem::flops(); }
  void apply(FermionField& out, const FermionField& in, Dagger dagger) const override;
  void apply_fused(FermionField& out, const FermionField& in, Dagger dagger, const Epilogue& then) const override;
  // out = a N in + b x, where N is the part of F that hops.
  void add_hops(FermionField& out, double a, const FermionField& in, double b, const FermionField& x) const;

  // Turns a source of S into one of this system, and says whether that changed it. Both overwrite `scratch`.
  bool to_source(FermionField& source, FermionField& scratch) const;
  // Turns this system's solution into that of S.
  void to_solution(FermionField& solution, FermionField& scratch) const;

 private:
  bool squares() const { return role == Role::Positive && (recipe == Recipe::Full || !SchurSystem::positive()); }
  bool multiply(FermionField& field, FermionField& scratch, Recipe factor) const;

  mutable std::optional<FermionField> between_;  // F in, on the way to F† F in
  mutable const Pack* begun_ = nullptr;          // the output of the next application, if its first pass is done
};

}  // namespace kdslash
