// The two kinds of system that are refined: M itself, through its Schur system, and any LinearOperator.
#pragma once

#include "solvers/iteration.hpp"
#include "solvers/refinement.hpp"
#include "solvers/systems.hpp"

namespace kdslash {

class Solver::Impl : public Refinement {
 public:
  Impl(const Operators& operators, const SolverOptions& options);

  const Operator& judge() const { return operators_.judge; }
  double apply(FermionField& out, const FermionField& in) override;
  // Chooses M or M† for the calls that follow.
  Impl& towards(Dagger dagger);
  // As in Operators.
  void change(LinkSource& links, const Operators::Prepare& prepare);
  // For staggered fermions.
  void set_mass(double mass);

 private:
  void correct(FermionField& correction, FermionField& r, const std::vector<double>& targets,
               const std::vector<double>& scales, Tally& tally) override;

  Operators operators_;
  IteratedSystem exact_;
  IteratedSystem sloppy_;
  Iteration iteration_;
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

  const LinearOperator& judge_;
  Iteration iteration_;
};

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
