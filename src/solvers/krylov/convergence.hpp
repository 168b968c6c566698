// How far one source has come, which is all that the methods have in common. Sources iterate together, so all halt for
// a reliable update as soon as one needs it.
#pragma once

#include "krylov/reliable_updates.hpp"

namespace kdslash {

// Those from Drifted on are ones that another precision or method may mend.
enum class Outcome : std::uint8_t {
  Running,
  Converged,
  Limit,      // of iterations
  Drifted,    // the precision is too narrow
  Slow,       // it converges, but not within its budget
  BrokeDown,  // the residual is not finite
  Stalled,    // the residual has stopped falling
};

enum class Need : std::uint8_t {
  Iteration,
  Update,
  Nothing,  // it has ended, or seems to have, which the next update will tell
};

KDSLASH_INLINE bool is_finite(double x) { return x - x == 0; }  // NOLINT(misc-redundant-expression)

// The source has norm 1. A name that ends in 2 is a square.
struct Convergence {
  double target2 = 0;           // for |r|²
  double shift = 0;             // which Cg adds to a positive operator
  int limit = INT_MAX;          // on iterations
  int patience = 0;             // see last_iteration
  double tolerated = HUGE_VAL;  // of updates.undone, before the precision is given up
  double least_gain2 = 0;       // of the level over |r|². Below it, r lies in the null space of a singular system
  UpdateSchedule updates = {};

  double residual2 = 1;  // as iterated
  double level = 1;      // as in UpdateSchedule
  double true2 = 1;      // the smallest true |r|²
  double mark2 = 1;      // |r|² at the last progress, which is a fall by a tenth
  int marked_at = 0;     // and its iteration
  int iterations = 0;
  int stalls = 0;  // updates since the true residual last fell

  Outcome outcome = Outcome::Running;
  Need need = Need::Nothing;
  bool restarts = true;  // whether the next direction must not build on the last
  bool halted = false;   // the same for all sources

  KDSLASH_INLINE bool goes_on() const { return need == Need::Iteration && !halted; }
  // Summed over the sources, this is above zero if some need an iteration and none an update.
  KDSLASH_INLINE int vote() const { return need == Need::Update ? -1000 : need == Need::Iteration ? 1 : 0; }

  // A residual may stand still for as long as it took to get there, and for `patience` iterations more.
  KDSLASH_INLINE int last_iteration() const {
    const std::int64_t deadline = patience + std::int64_t{2} * marked_at;
    return deadline < limit ? static_cast<int>(deadline) : limit;
  }
  KDSLASH_INLINE bool in_null_space() const { return level < least_gain2 * residual2; }
  KDSLASH_INLINE int next_update() const { return updates.due_iteration(last_iteration()); }

  KDSLASH_INLINE void after_iteration(double new_level, double new_residual2) {
    ++iterations;
    level = new_level;
    residual2 = new_residual2;
    updates.peak = larger(updates.peak, level);
    if (residual2 < 0.81 * mark2) {
      mark2 = residual2;
      marked_at = iterations;
    }
    const bool due = level <= updates.due_level() || iterations >= next_update() || in_null_space();
    need = !is_finite(level + residual2) ? Need::Update
           : residual2 <= target2        ? Need::Nothing
           : due                         ? Need::Update
                                         : Need::Iteration;
  }

  KDSLASH_INLINE void after_update(double new_level, double new_residual2) {
    constexpr int max_stalls = 30;
    // An update that only another source asked for says nothing of progress, nor one that an interval did, unless that
    // is as short as it can be.
    const bool earned = !(level > updates.due_level()) || updates.interval <= UpdateSchedule::shortest;
    if (iterations > 0 && (need == Need::Nothing || (need == Need::Update && earned)))
      stalls = new_residual2 < 0.9 * true2 ? 0 : stalls + 1;
    if (iterations > updates.last) updates.take_drift(level, new_level, iterations);
    // Once rounding dominates the true residual, the old direction has no bearing on it.
    restarts = restarts || !(new_level <= 100 * level);
    true2 = new_residual2 < true2 ? new_residual2 : true2;
    residual2 = new_residual2;
    level = updates.peak = new_level;
    outcome = residual2 <= target2                                                       ? Outcome::Converged
              : !is_finite(residual2)                                                    ? Outcome::BrokeDown
              : iterations >= limit                                                      ? Outcome::Limit
              : iterations >= last_iteration() || stalls > max_stalls || in_null_space() ? Outcome::Stalled
              : too_narrow()                                                             ? Outcome::Drifted
                                                                                         : Outcome::Running;
    need = outcome == Outcome::Running ? Need::Iteration : Need::Nothing;
  }

  // Whether to go on in double, which must find the low modes again, and so does not pay near the end. It does if the
  // drift has undone too much, or if half of a generous limit has not brought half of the way.
  KDSLASH_INLINE bool too_narrow() const {
    const double done = std::log(true2) / std::log(target2);
    const bool late = iterations > 1000 && iterations > last_iteration() / 2;
    return tolerated < HUGE_VAL && ((updates.undone > tolerated && done < 0.75) || (late && done < 0.5));
  }
};

}  // namespace kdslash
