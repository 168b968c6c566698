// Which way of running Cg pays for staggered fermions, which depends on how densely their lowest eigenvalues lie.
//
// The iterations go as 1 / sqrt(λ) with the lowest eigenvalue λ of the system. But on its way Cg finds the lowest few
// modes, after which they no longer hold it up. A block finds that many for each source, and a restart forgets them.
#pragma once

#include "krylov/precisions.hpp"

namespace kdslash {

// These two say whether the choice can arise, before any link is seen.
bool may_take_narrow_links(const Extents& local, const Action& action, const OperatorOptions& options,
                           const SolverOptions& solver);
bool may_take_block_cg(const Action& action, const OperatorOptions& options, const SolverOptions& solver);

// The eigenvalues of i H near zero, as evenly spaced ones above a gap.
class LowSpectrum {
 public:
  // From a short Lanczos run on one source. Collective.
  explicit LowSpectrum(const Operator& dirac);

  // `diagonal` is 2 m, or with a shift the root of 4 m² + shift.
  static bool is_light(double diagonal);
  bool narrow_links_pay(double diagonal) const;
  bool block_cg_pays(double diagonal, int sources) const;

 private:
  // The root of the system's lowest eigenvalue, once so many modes are gone.
  double speed(double diagonal, double modes) const { return std::hypot(diagonal, gap_ + modes * spacing_); }

  double sites_;  // of a rank
  double gap_ = 0;
  double spacing_ = 0;
};

}  // namespace kdslash
