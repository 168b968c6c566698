// A fixed polynomial that approximates the inverse of a level's system A on all but the lowest modes.
//
// It is the polynomial that GMRES would choose for one random source. All random sources choose nearly the same, so
// fixing it loses little, and it then needs no sum over the lattice and no wait.
#pragma once

#include "multigrid/level_system.hpp"

namespace kdslash {

class Smoother {
 public:
  // The polynomial has `steps` coefficients. `system` must outlive it. Collective.
  Smoother(const LevelSystem& system, int steps);

  // x += about A⁻¹ (b − product), for fields of any precisions.
  void improve(FermionField& x, const FermionField& b, const FermionField& product);
  double bytes() const { return static_cast<double>(coefficients_.size() - 1) * system_.sloppy().bytes(); }

 private:
  const LevelSystem& system_;
  std::vector<double> coefficients_;
  FermionField r_ = system_.sloppy().make_field(), y_ = system_.sloppy().make_field(),
               next_ = system_.sloppy().make_field();
};

}  // namespace kdslash
