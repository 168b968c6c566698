// One multi-shift run for several shifts or masses. It gives each a guess, which is then refined like any other.
#pragma once

#include "krylov/multi_shift.hpp"
#include "krylov/precisions.hpp"
#include "solve/deflation.hpp"

namespace kdslash {

// Which of the operators a task's run iterates on.
const Operator& shared_operator(const Operators& operators, const SolverOptions& options, const SolveTask& task);

// With masses, the operators must be massless during every call. Fields are in their frame.
class SharedRun {
 public:
  SharedRun(const Operators& operators, const Operator& shared, const SolveTask& task);

  bool serves(const Operator& shared, const SolveTask& task) const;
  // Sets the iterated parity of each x, and returns the account of each. It overwrites b.
  std::vector<SolveResult> guess(std::span<FermionField> x, const FermionField& b, const SolveTask& task,
                                 const SolverOptions& options, const Deflation* deflation);

 private:
  Operator exact_;
  std::size_t masses_;
  DiracSystem system_;
  MultiShift run_;
  FermionField block_;  // the run's sources, and then each of its solutions, in double
};

// Refuses too few or too many shifts or masses.
void check_count(const std::vector<double>& values, const char* option);

}  // namespace kdslash
