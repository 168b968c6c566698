// The account of a solve, kept for each source.
#pragma once

#include <climits>
#include <cmath>

#include "kdslash/solver.hpp"

namespace kdslash {

struct Tally {
  struct Source {
    int iterations = 0;
    double residual = 1;
    std::string failure = {};
    bool stalled = false;  // the failure is one that another precision or method might not have
  };

  Method method;
  double tolerance;
  int max_iterations;
  std::vector<Source> sources;
  int steps = 0;
  double bytes = 0;
  double flops = 0;
  Precision sloppy = Precision::Double;  // the narrowest so far
  bool narrow = false;                   // whether the last iterations could have been in a wider one
  bool in_double = false;                // whether the next must be
  bool raised = false;                   // whether any have had to
  // The iterations are interrupted, without failing, once they seem to have this many ahead, or have taken twice as
  // many.
  int patience = INT_MAX;
  bool interrupted = false;
  bool can_turn = false;  // whether Multigrid may take over then, or after a stall
  bool stalled_method = false;
};

// Adds one solve to the totals of several, which keep the first failure.
inline void accumulate(SolveResult& total, const SolveResult& one) {
  if (total.failure.empty()) total.failure = one.failure;
  total.converged = total.failure.empty();
  total.iterations += one.iterations;
  if (std::isnan(one.residual) || one.residual > total.residual) total.residual = one.residual;
  total.seconds += one.seconds;
  total.setup_seconds = std::max(total.setup_seconds, one.setup_seconds);
  total.method = std::max(total.method, one.method);
  if (!one.levels.empty()) total.levels = one.levels;
  total.bytes += one.bytes;
  total.flops += one.flops;
  total.sources.insert(total.sources.end(), one.sources.begin(), one.sources.end());
  total.changed_method = total.changed_method || one.changed_method;
  total.sloppy = std::max(total.sloppy, one.sloppy);
  total.raised_precision = total.raised_precision || one.raised_precision;
}

}  // namespace kdslash
