// What a solver takes from the file of SolverOptions::setup. The options are those that with_setup has returned.
// Every call is collective.
#pragma once

#include "kdslash/solver.hpp"

namespace kdslash {

// In single precision, each like one source of `block`: the first `options.deflate` modes, or multigrid's null vectors.
Modes load_setup(const SolverOptions& options, const FermionField& block, int sources);

}  // namespace kdslash
