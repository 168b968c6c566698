// Puts a system, a method, a preconditioner and a first guess together, and makes the reliable updates between the
// method's iterations. convergence.hpp says when those are due.
#pragma once

#include "krylov/method.hpp"
#include "krylov/tally.hpp"

namespace kdslash {

class Iteration {
 public:
  // The two operators are the same but for their precision; they may be one. They must outlive this.
  Iteration(const LinearOperator& exact, const LinearOperator& sloppy, const SolverOptions& options,
            const SolverParts& parts = {});

  // Sets x so that |b - (A + shift) x| <= target |b| for each source, in double, or records why not. A target of 1 or
  // more leaves its source out. Overwrites b. Progress is `scales` times the relative residuals.
  void solve(FermionField& x, FermionField& b, const std::vector<double>& targets, const std::vector<double>& scales,
             Tally& tally, double shift = 0);
  // For when the operators' coefficients change.
  void forget_system() {
    if (method_) method_->forget_system();
  }
  // For when the sloppy operator has become another.
  void forget_fields() { method_.reset(); }

 private:
  void choose(Method method, const LinearOperator& system);
  void reliable_update(FermionField& x, const FermionField& b, double shift);

  const LinearOperator& exact_;
  const LinearOperator& sloppy_;
  SolverOptions options_;
  SolverParts parts_;
  FermionField scratch_;  // in double
  Method chosen_ = {};
  std::optional<Problem> problem_;
  std::unique_ptr<KrylovMethod> method_;
};

}  // namespace kdslash
