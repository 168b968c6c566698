// The lattices of a multigrid solver, and what they cost.
#pragma once

#include "kdslash/solver.hpp"
#include "operators/cost.hpp"

namespace kdslash {

// Terms of the smoother on every level but the finest.
inline constexpr int coarse_smoothing = 8;

// That of the finest level, unless another is given. It has an extent of 0 if the lattice cannot be blocked.
Extents usual_block(const Geometry& geometry, const MultigridOptions& options);
// The block that makes each level from the one before. Throws if the lattice cannot be blocked as the options ask.
std::vector<Extents> choose_blocks(const Geometry& geometry, const MultigridOptions& options);

inline Extents coarsened(const Extents& extents, const Extents& block) {
  return {extents[0] / block[0], extents[1] / block[1], extents[2] / block[2], extents[3] / block[3]};
}

inline Lattice coarsened(const Lattice& lattice, const Extents& block) {
  return lattice.resized(coarsened(lattice.global(), block));
}

// Of the whole coarse operator on a lattice of these extents: nine matrices a site, which all sources share.
Cost coarse_cost(const Extents& coarse, int vectors, int sources);

// Whether a last level of these extents gets a DenseInverse.
bool pays_to_invert(const Geometry& geometry, const Extents& last, int vectors);

// The null vectors that set-up works on at once.
int setup_sources(const MultigridOptions& options);

// What multigrid adds to a solver's memory, at its peak.
double multigrid_memory(const Geometry& geometry, const OperatorOptions& options, const MultigridOptions& multigrid,
                        Precision sloppy);

}  // namespace kdslash
