// A fixed polynomial p(A) that approximates A⁻¹ on all but the lowest modes.
//
// It is the polynomial that GMRES would choose for one random source. All random sources choose nearly the same, so
// fixing it loses little, and it then needs no sum over the lattice and no wait.
#pragma once

#include "fields/weighted_sum.hpp"
#include "kdslash/krylov.hpp"

namespace kdslash {

class Smoother {
 public:
  // p has `steps` coefficients. `a` must outlive it. Collective.
  Smoother(const LinearOperator& a, int steps);

  // x += p(A) (b − product), for fields of any precisions.
  void improve(FermionField& x, const FermionField& b, const FermionField& product);
  double bytes() const { return (steps_ - 1) * a_.bytes(); }

 private:
  const LinearOperator& a_;
  int steps_;
  View<Complex<double>*> factors_;  // of each step's y, A y and r
  FermionField r_ = a_.make_field(), y_ = a_.make_field(), product_ = a_.make_field();
};

}  // namespace kdslash
