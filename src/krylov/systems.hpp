// An action in each precision that a solver needs, and the system that it iterates on.
#pragma once

#include "kdslash/krylov.hpp"
#include "operators/operator_impl.hpp"

namespace kdslash {

// The options of the operator in double.
OperatorOptions exact_options(OperatorOptions options);
// Those of the iterations. Unless the solver names a precision, they are the fastest that are not narrower than
// `narrowest`, on links that can take any.
OperatorOptions sloppy_options(const Extents& local, const Action& action, OperatorOptions options,
                               const SolverOptions& solver, Precision narrowest = Precision::Half);
// Those of Operators::single, where it is an operator of its own.
OperatorOptions single_options(OperatorOptions options);
// Those of the operator whose residual counts, if it is not the exact one.
std::optional<OperatorOptions> judge_options(OperatorOptions options);

// With sloppy_options, or as near to them as the links allow. Empty where those are the exact ones.
std::optional<Operator> make_sloppy(LinkSource& links, const Action& action, const OperatorOptions& options,
                                    const SolverOptions& solver, Precision narrowest = Precision::Half);

class Operators {
 public:
  Operators(LinkSource& links, const Action& action, const OperatorOptions& options, const SolverOptions& solver,
            bool for_multigrid = false);

  using Prepare = std::function<Operator::Impl::Change(const Operator::Impl&)>;
  // Changes all of them, each as `prepare` says, or refuses and changes none. `sloppy` and `single` may become others.
  void change(LinkSource& links, const Prepare& prepare);
  // For staggered fermions.
  void set_mass(double mass) const;
  bool for_multigrid() const { return for_multigrid_; }

  Operator exact;
  Operator sloppy;  // may be `exact`
  Operator judge;   // whose residual counts; may be `exact`
  // For multigrid, whose corrections 16 bits cannot resolve: `sloppy` unless that is in half precision.
  Operator single;

 private:
  Operator make_single(LinkSource& links, const Action& action) const;

  bool for_multigrid_;
  OperatorOptions options_;
  SolverOptions solver_;
};

// F† F for the form F of a recipe, or F itself if it is positive. No inverse is needed that F does not need, so a
// massless staggered operator serves too.
class PositiveSystem : public SchurSystem {
 public:
  explicit PositiveSystem(const Operator& dirac, Recipe recipe = Recipe::Schur);

  FermionField make_field() const override;
  bool positive() const override { return true; }
  double bytes() const override { return (between_ ? 2 : 1) * SchurSystem::bytes(); }
  double flops() const override { return (between_ ? 2 : 1) * SchurSystem::flops(); }
  void apply(FermionField& out, const FermionField& in, Dagger dagger) const override;

 private:
  Recipe recipe_;
  mutable std::optional<FermionField> between_;
};

// L S R of Recipe::Iterated, or for M† x = b its adjoint.
class IteratedSystem : public SchurSystem {
 public:
  using SchurSystem::SchurSystem;

  Dagger direction = Dagger::No;
  Recipe recipe = Recipe::Iterated;  // or Schur, for S itself

  const Operator& dirac() const { return dirac_; }

  void apply(FermionField& out, const FermionField& in, Dagger dagger) const override { apply(out, in, dagger, {}); }
  void apply(FermionField& out, const FermionField& in, Dagger dagger, const Fusion& fusion) const;
  // Turns a source of S into one of this system, and says whether that changed it. Both overwrite `scratch`.
  bool to_source(FermionField& source, FermionField& scratch) const;
  // Turns this system's solution into that of S.
  void to_solution(FermionField& solution, FermionField& scratch) const;

 private:
  bool multiply(FermionField& field, FermionField& scratch, Recipe factor) const;
};

// On a user's operator, the epilogue is a kernel of its own.
void apply_with(const LinearOperator& system, FermionField& out, const FermionField& in, Dagger dagger,
                const Fusion& fusion);

}  // namespace kdslash
