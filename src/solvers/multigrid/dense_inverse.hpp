// The inverse of the coarsest even-odd system, as a dense matrix.
//
// A Krylov method on so small a lattice waits for its launches, and needs ever more of them as the quarks get lighter.
// One product with the inverse takes their place, whatever the mass. Each rank holds the whole level.
#pragma once

#include "multigrid/coarse_operator.hpp"

namespace kdslash {

class DenseInverse {
 public:
  // With the operator's present shift.
  explicit DenseInverse(const CoarseOperator& coarse);

  // On fields of a CoarseSystem. Returns the traffic.
  double apply(FermionField& x, const FermionField& b) const;

 private:
  Patches patches_;  // [row's site, column's site]
};

}  // namespace kdslash
