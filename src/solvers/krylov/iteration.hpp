// Runs one method on one system, and makes the reliable updates between its iterations.
#pragma once

#include "krylov/method.hpp"

namespace kdslash {

// What one run is to reach, and may spend.
struct Demand {
  struct Source {
    double target;         // for the relative residual. One of 1 or more leaves the source out
    int limit = no_limit;  // on iterations
    double scale = 1;      // which turns its relative residual into the one that `progress` shows
  };

  std::vector<Source> sources;
  int budget = no_limit;  // the run ends as Slow once it seems to need more further iterations than this
  double shift = 0;       // of a positive system
  std::function<void(double worst_residual)> progress = nullptr;
};

// What it took.
struct Effort {
  std::vector<Convergence> sources = {};
  Precision precision = Precision::Double;  // of its iterations
  std::optional<LinkPrecision> links = std::nullopt;
  double bytes = 0;
  double flops = 0;
};

class Iteration {
 public:
  // The two operators are the same but for their precision; they may be one. They must outlive this.
  Iteration(const LinearOperator& exact, const LinearOperator& sloppy, Method method, const SolverParts& parts = {});

  // Sets x so that |b - (A + shift) x| <= target |b| for each source, in double, or says why not. Overwrites b.
  Effort solve(FermionField& x, FermionField& b, const Demand& demand);
  // For when the operators' coefficients change.
  void forget_system() { method_->forget_system(); }

 private:
  Convergence first_state(const Demand& demand, const Demand::Source& source) const;
  void reliable_update(FermionField& x, const FermionField& b, double shift);

  const LinearOperator& exact_;
  MethodKind kind_;
  Approximation first_guess_;
  Workspace work_;
  FermionField scratch_;  // in double
  std::unique_ptr<KrylovMethod> method_;
};

}  // namespace kdslash
