// The lattices of a multigrid solver, and what they cost.
#pragma once

#include "kdslash/plan.hpp"

namespace kdslash {

// The block that makes each level from the one before. Throws if the lattice cannot be blocked as the options ask.
std::vector<Extents> choose_blocks(const Geometry& geometry, const MultigridOptions& options);

inline Extents coarsened(const Extents& extents, const Extents& block) {
  return {extents[0] / block[0], extents[1] / block[1], extents[2] / block[2], extents[3] / block[3]};
}

// The null vectors that set-up works on at once.
int setup_sources(const MultigridOptions& options);

// What multigrid adds to a solver's memory, at its peak.
double multigrid_memory(const Geometry& geometry, const OperatorOptions& options, const MultigridOptions& multigrid);

}  // namespace kdslash
