// The modes of a Dirac operator.
#pragma once

#include "eigen/search.hpp"
#include "krylov/systems.hpp"

namespace kdslash {

// Those of a recipe in Role::Positive. It makes operators of its own, for blocks of vectors. Collective.
Modes dirac_modes(LinkSource& links, const Action& action, const OperatorOptions& options, Recipe recipe,
                  const EigenOptions& eigen, Goal goal);

}  // namespace kdslash
