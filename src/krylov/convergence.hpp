// How far one source has come, which is all that the methods have in common.
//
// They iterate in a sloppy precision with reliable updates: now and then the solution so far moves to a double field,
// and the true residual replaces the iterated one. Sources iterate together, so all halt for an update as soon as one
// needs it.
//
// The two residuals drift apart, by the sloppy operator's error times the part of x found since the last update. At a
// light mass that part is large, and the drift can match the residual itself long before the residual has fallen by
// much. Each such update undoes part of the progress. So an update is due when the residual has fallen by a set factor,
// and for Cg also after an interval that is fitted to the drift seen so far.
#pragma once

#include <climits>

#include "algebra/real.hpp"

namespace kdslash {

enum class Outcome : std::uint8_t { Running, Converged, BrokeDown, Limit, Stalled, Drifted };

enum class Need : std::uint8_t {
  Iteration,
  Update,
  Nothing,  // it has ended, or seems to have, which the next update will tell
};

KDSLASH_INLINE bool is_finite(double x) { return x - x == 0; }  // NOLINT(misc-redundant-expression)

// The source has norm 1. A name that ends in 2 is a square.
struct Convergence {
  static constexpr int shortest = 4;  // interval

  double target2 = 0;           // for |r|²
  double shift = 0;             // which Cg adds to a positive operator
  double fall = 0;              // of `level` between reliable updates
  double calm_fall = 0;         // the same while `calm`
  int limit = 0;                // on iterations
  int grace = 0;                // if above zero, progress moves the limit to this many beyond twice the iterations
  int interval = 0;             // the most iterations between updates; 0 for any number
  int glance = INT_MAX;         // a bound on that which the drift does not change
  double tolerated = HUGE_VAL;  // of `undone`, before the precision is given up
  bool calm = false;            // whether the last update found next to no drift

  double residual2 = 1;  // as iterated
  double level = 1;      // the square of the vector that the method iterates, which need not be r
  double peak = 1;       // the largest level since the last update
  double true2 = 1;      // the smallest true |r|²
  double mark2 = 1;      // |r|² at the last progress, which is a fall by a tenth
  int iterations = 0;
  int stalls = 0;  // updates since the true residual last fell
  int updated_at = 0;
  double undone = 0;  // the logarithm of the factor by which updates have raised `level`, small rises aside

  Outcome outcome = Outcome::Running;
  Need need = Need::Nothing;
  bool restarts = true;  // whether the next direction must not build on the last
  bool halted = false;   // the same for all sources

  void set_limit(int most) {
    grace = most == INT_MAX ? 10000 : 0;
    limit = grace > 0 ? grace : most;
  }

  KDSLASH_INLINE bool goes_on() const { return need == Need::Iteration && !halted; }
  // Summed over the sources, this is above zero if some need an iteration and none an update.
  KDSLASH_INLINE int vote() const { return need == Need::Update ? -1000 : need == Need::Iteration ? 1 : 0; }

  // The level at which the next update is due.
  KDSLASH_INLINE double due() const { return (calm ? calm_fall : fall) * peak; }
  KDSLASH_INLINE int next_update() const {
    const int most = interval > 0 && interval < glance ? interval : glance;
    return most < limit - updated_at ? updated_at + most : limit;
  }

  KDSLASH_INLINE void after_iteration(double new_level, double new_residual2) {
    ++iterations;
    level = new_level;
    residual2 = new_residual2;
    peak = larger(peak, level);
    if (grace > 0 && residual2 < 0.81 * mark2) {
      mark2 = residual2;
      limit = iterations < (INT_MAX - grace) / 2 ? grace + 2 * iterations : INT_MAX;
    }
    need = !is_finite(level + residual2)                   ? Need::Update
           : residual2 <= target2                          ? Need::Nothing
           : level <= due() || iterations >= next_update() ? Need::Update
                                                           : Need::Iteration;
  }

  KDSLASH_INLINE void after_update(double new_level, double new_residual2) {
    constexpr int max_stalls = 30;
    // An update that only another source asked for says nothing of progress, nor one that an interval did, unless that
    // is as short as it can be.
    if (iterations > 0 && (need == Need::Nothing || !(level > due()) || interval <= shortest) &&
        need != Need::Iteration)
      stalls = new_residual2 < 0.9 * true2 ? 0 : stalls + 1;
    if (iterations > updated_at) take_drift(level > 0 ? new_level / level : 1);
    // Once rounding dominates the true residual, the old direction has no bearing on it.
    restarts = restarts || !(new_level <= 100 * level);
    true2 = new_residual2 < true2 ? new_residual2 : true2;
    residual2 = new_residual2;
    level = peak = new_level;
    outcome = residual2 <= target2    ? Outcome::Converged
              : !is_finite(residual2) ? Outcome::BrokeDown
              : iterations >= limit   ? (grace > 0 ? Outcome::Stalled : Outcome::Limit)
              : stalls > max_stalls   ? Outcome::Stalled
              : too_narrow()          ? Outcome::Drifted
                                      : Outcome::Running;
    need = outcome == Outcome::Running ? Need::Iteration : Need::Nothing;
  }

  // Whether to go on in double, which must find the low modes again, and so does not pay near the end. It does if the
  // drift has undone too much, or if half of a generous limit has not brought half of the way.
  KDSLASH_INLINE bool too_narrow() const {
    const double done = std::log(true2) / std::log(target2);
    return tolerated < HUGE_VAL &&
           ((undone > tolerated && done < 0.75) || (iterations > 1000 && iterations > limit / 2 && done < 0.5));
  }

  // The drift is nearly orthogonal to the residual, so an update raises `level` by its square. That grows as the square
  // of the interval, and 0.3% of it costs about as many iterations as the update itself does.
  KDSLASH_INLINE void take_drift(double rise) {
    constexpr double usual_drift2 = 0.003;
    const double drift2 = magnitude(rise - 1);
    const int since = iterations - updated_at;
    calm = drift2 < usual_drift2;
    if (interval > 0) {
      const double longest = larger(2.0 * since, 1.0 * interval);
      const double fitted = larger(larger(1.0 * shortest, interval / 2.0), since * std::sqrt(usual_drift2 / drift2));
      const double chosen = fitted < longest ? fitted : longest;
      interval = chosen < limit ? static_cast<int>(chosen) : limit;
    }
    undone += rise > 1.2 ? std::log(rise) : 0;
    updated_at = iterations;
  }
};

}  // namespace kdslash
