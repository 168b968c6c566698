// The two kinds of system that are refined: M itself, through its Schur system, and any LinearOperator.
#pragma once

#include "krylov/iteration.hpp"
#include "krylov/refinement.hpp"
#include "solvers/deflation.hpp"
#include "solvers/multigrid_choice.hpp"

namespace kdslash {

class Solver::Impl : public Refinement {
 public:
  Impl(LinkSource& links, const Operators& operators, const SolverOptions& options);

  const Operator& judge() const { return operators_.judge; }
  double apply(FermionField& out, const FermionField& in) override;
  void complete(FermionField& x, const FermionField& b);
  // Chooses M or M† for the calls that follow.
  Impl& towards(Dagger dagger);
  // As in Operators.
  enum class Changed : std::uint8_t { Parameters, Links };
  void change(LinkSource& links, Changed what, const Operators::Prepare& prepare);
  // For staggered fermions.
  void set_mass(double mass);

  std::optional<Deflation> deflation;

 private:
  SolverParts parts(const SolverOptions& options);
  void describe_setup(SolveResult& result) const override;
  void correct(FermionField& correction, FermionField& r, const std::vector<double>& targets,
               const std::vector<double>& scales, Tally& tally) override;

  Operators operators_;
  IteratedSystem exact_;
  IteratedSystem sloppy_;
  Iteration iteration_;
  MultigridChoice multigrid_;
  FermionField spare_;
};

// Solves (judge + shift) x = b, with corrections from `exact` and `sloppy`. The three must outlive it.
class SystemSolver : public Refinement {
 public:
  SystemSolver(const LinearOperator& judge, const LinearOperator& exact, const LinearOperator& sloppy,
               const SolverOptions& options, const SolverParts& parts = {})
      : Refinement(exact.make_field(), exact.sources(), options),
        judge_(judge),
        iteration_(exact, sloppy, options, parts) {}

  double shift = 0;

  // For when the first guess comes from it.
  void take_deflation(const Deflation& deflation) {
    least_fall_ = Deflation::fall;
    setup_seconds_ = deflation.setup_seconds();
  }

  double apply(FermionField& out, const FermionField& in) override {
    judge_.apply(out, in, Dagger::No);
    if (shift != 0) axpby(shift, in, 1, out);
    return judge_.bytes();
  }

 private:
  void correct(FermionField& correction, FermionField& r, const std::vector<double>& targets,
               const std::vector<double>& scales, Tally& tally) override {
    iteration_.solve(correction, r, targets, scales, tally, shift);
  }

  void describe_setup(SolveResult& result) const override { result.setup_seconds = setup_seconds_; }

  double setup_seconds_ = 0;
  const LinearOperator& judge_;
  Iteration iteration_;
};

// Without temporal gauge, which changes no result, where a solver has fields that would have to be rotated.
inline OperatorOptions without_temporal_gauge(OperatorOptions options) {
  options.temporal_gauge = false;
  return options;
}

class MultiSolver::Impl {
 public:
  explicit Impl(std::vector<double> values) : values_(std::move(values)) {}
  virtual ~Impl() = default;
  virtual FermionField make_field() const = 0;
  // One result for each shift or mass.
  virtual std::vector<SolveResult> solve(std::span<FermionField> x, const FermionField& b);
  // The solver of one of them alone, until the next call.
  virtual Refinement& one(int number) = 0;

 protected:
  virtual void guess(std::span<FermionField> x, const FermionField& b, std::vector<Tally>& tallies) = 0;

  std::vector<double> values_;  // the shifts or masses
};

}  // namespace kdslash
