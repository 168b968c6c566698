// Puts a system, a method, a preconditioner and a first guess together, and makes the reliable updates between the
// method's iterations. convergence.hpp says when those are due.
#pragma once

#include "solvers/method.hpp"
#include "solvers/tally.hpp"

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

 private:
  void choose(Method method);
  void reliable_update(FermionField& x, const FermionField& b, double shift);

  const LinearOperator& exact_;
  SolverOptions options_;
  Approximation first_guess_;
  Problem problem_;
  FermionField scratch_;  // in double
  std::optional<Method> chosen_;
  std::unique_ptr<KrylovMethod> method_;
};

}  // namespace kdslash
