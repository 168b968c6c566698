// The modes of a Dirac operator.
#pragma once

#include "eigen/search.hpp"
#include "krylov/systems.hpp"

namespace kdslash {

// What the next allocates for Goal::Relative.
double deflation_memory(const Geometry& geometry, const Action& action, int count, const OperatorOptions& options);

// Those of a recipe in Role::Positive; for Goal::Relative in single precision, if the links allow it. It makes
// operators of its own, for blocks of vectors. Collective.
Modes dirac_modes(LinkSource& links, const Action& action, const OperatorOptions& options, Recipe recipe,
                  const EigenOptions& eigen, Goal goal);

}  // namespace kdslash
