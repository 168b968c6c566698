// Staggered solves that iterate on narrow links, which take half of the bytes of 16-bit ones.
//
// Rounded links are the exact links of a *nearby* field. So a solution on those, for the residual of M x = b on both
// parities, leaves a residual that is smaller by about the rounding, at any mass. That would not hold for the system on
// one parity, whose light modes amplify the rounding. Each such *round* starts Cg anew.
#pragma once

#include "krylov/iteration.hpp"
#include "krylov/precisions.hpp"
#include "krylov/systems.hpp"

namespace kdslash {

class NarrowSolver {
 public:
  // The operators must have narrow ones.
  explicit NarrowSolver(const Operators& operators);
  NarrowSolver(const NarrowSolver&) = delete;
  NarrowSolver& operator=(const NarrowSolver&) = delete;

  // As Iteration::solve, for M x = b if the fields hold both parities, and else for (S + shift) x = b. The latter is
  // left with an error in its high modes, which a few iterations on wider links remove. Collective.
  Effort solve(FermionField& x, const FermionField& b, const Demand& demand, Dagger dagger);
  // An operator's first use allocates and tunes.
  void warm_up();
  void forget_system() { iteration_.forget_system(); }

 private:
  Effort round(const Demand& demand, const std::vector<double>& aims, double diagonal, Dagger dagger);

  Operator judge_;
  DiracSystem nearby_, narrow_;
  Iteration iteration_;
  FermionField b_ = judge_.make_field(), x_ = judge_.make_field(), r_ = judge_.make_field(),
               step_ = judge_.make_field();
};

}  // namespace kdslash
