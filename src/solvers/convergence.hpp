// How far one source has come, which is all that the methods have in common.
//
// They iterate in a sloppy precision with reliable updates: whenever the iterated residual has fallen by a set factor,
// the solution so far moves to a double field, and the true residual replaces the iterated one. Sources iterate
// together, so all halt for an update as soon as one needs it.
#pragma once

#include "algebra/real.hpp"

namespace kdslash {

enum class Outcome : std::uint8_t { Running, Converged, BrokeDown, Limit, Stalled };

enum class Need : std::uint8_t {
  Iteration,
  Update,
  Nothing,  // it has ended, or seems to have, which the next update will tell
};

KDSLASH_INLINE bool is_finite(double x) { return x - x == 0; }

// The source has norm 1. A name that ends in 2 is a square.
struct Convergence {
  double target2 = 0;  // for |r|²
  double shift = 0;    // which Cg adds to a positive operator
  double fall = 0;     // of `level` between reliable updates
  int limit = 0;       // on iterations

  double residual2 = 1;  // as iterated
  double level = 1;      // the square of the vector that the method iterates, which need not be r
  double peak = 1;       // the largest level since the last update
  double true2 = 1;      // the smallest true |r|²
  int iterations = 0;
  int stalls = 0;  // updates since the true residual last fell

  Outcome outcome = Outcome::Running;
  Need need = Need::Nothing;
  bool restarts = true;  // whether the next direction must not build on the last
  bool halted = false;   // the same for all sources

  KDSLASH_INLINE bool goes_on() const { return need == Need::Iteration && !halted; }
  // Summed over the sources, this is above zero if some need an iteration and none an update.
  KDSLASH_INLINE int vote() const { return need == Need::Update ? -1000 : need == Need::Iteration ? 1 : 0; }

  KDSLASH_INLINE void after_iteration(double new_level, double new_residual2) {
    ++iterations;
    level = new_level;
    residual2 = new_residual2;
    peak = larger(peak, level);
    need = !is_finite(level + residual2)                 ? Need::Update
           : residual2 <= target2                        ? Need::Nothing
           : level <= fall * peak || iterations >= limit ? Need::Update
                                                         : Need::Iteration;
  }

  KDSLASH_INLINE void after_update(double new_level, double new_residual2) {
    constexpr int max_stalls = 30;
    // An update that another source asked for says nothing of this one's progress.
    if (iterations > 0 && need != Need::Iteration) stalls = new_residual2 < 0.9 * true2 ? 0 : stalls + 1;
    // Once rounding dominates the true residual, the old direction has no bearing on it.
    restarts = restarts || !(new_level <= 100 * level);
    true2 = new_residual2 < true2 ? new_residual2 : true2;
    residual2 = new_residual2;
    level = peak = new_level;
    outcome = residual2 <= target2    ? Outcome::Converged
              : !is_finite(residual2) ? Outcome::BrokeDown
              : iterations >= limit   ? Outcome::Limit
              : stalls > max_stalls   ? Outcome::Stalled
                                      : Outcome::Running;
    need = outcome == Outcome::Running ? Need::Iteration : Need::Nothing;
  }
};

}  // namespace kdslash
