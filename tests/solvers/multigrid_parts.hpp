// Measures how well the parts of multigrid meet their definitions. It is apart from the tests since it needs Kokkos.
#pragma once

#include <vector>

#include "kdslash/geometry.hpp"
#include "kdslash/operator.hpp"

namespace kdslash::test {

// Each is relative, on random fields.
struct LevelErrors {
  double orthonormality;      // P† P = 1
  double chirality;           // γ5 P = P γ5
  double galerkin;            // the coarse operator is P† M P, also after a shift
  double even_odd;            // prepare, the even-odd system and reconstruct agree with it
  double dense_inverse;       // it undoes that system, on a small level of one rank
  double gamma5_hermiticity;  // ⟨x, γ5 M y⟩ = ⟨γ5 M x, y⟩, which a twist breaks
};

// For each level that the blocks make from random vectors. Collective.
std::vector<LevelErrors> level_errors(const Operator& dirac, const std::vector<Geometry>& coarse_levels);

// How many steps the solver of such a level takes, if its cycle gives it nothing but noise. Collective.
int steps_on_noise(const Operator& dirac, const Geometry& coarse_level);

}  // namespace kdslash::test
