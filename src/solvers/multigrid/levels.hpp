// The lattices of a multigrid solver, the ranks that hold them, and what they cost.
#pragma once

#include "kdslash/plan.hpp"
#include "operators/cost.hpp"

namespace kdslash {

// Terms of the smoother on every level but the finest.
inline constexpr int coarse_smoothing = 8;

// The extents of the first coarse level, unless a block is given. Empty if multigrid cannot serve this lattice.
std::optional<Extents> usual_coarse_extents(const Geometry& fine, const MultigridOptions& options);
// The coarse levels. Each has the grid of one of its copies: see Gathering. Throws if the options do not fit.
std::vector<Geometry> choose_levels(const Geometry& fine, const MultigridOptions& options);

inline Extents divided(const Extents& a, const Extents& b) {
  return {a[0] / b[0], a[1] / b[1], a[2] / b[2], a[3] / b[3]};
}

// Of the whole coarse operator on a lattice of these extents: nine matrices a site, which all sources share.
Cost coarse_cost(const Extents& coarse, int vectors, int sources);

// Whether a last level of these extents gets a DenseInverse. It does not depend on the ranks.
bool pays_to_invert(const Extents& fine, const Extents& last, int vectors);

// The null vectors that set-up works on at once.
int setup_sources(const MultigridOptions& options);

// What multigrid adds to a solver's memory, at its peak.
double multigrid_memory(const Geometry& geometry, const OperatorOptions& options, const MultigridOptions& multigrid,
                        Precision sloppy);

}  // namespace kdslash
