// When a method's next reliable update is due.
//
// Methods iterate in a sloppy precision. Now and then the solution so far moves to a double field, and the true
// residual replaces the iterated one. That is a reliable update.
//
// Between updates the two residuals drift apart, by the sloppy operator's error times the part of x found since the
// last one. At a light mass that part is large, and the drift can match the residual long before the residual has
// fallen by much. Each such update undoes part of the progress. So an update is due when the residual has fallen by a
// set factor, and for Cg also after an interval that is fitted to the drift seen so far.
#pragma once

#include <climits>

#include "algebra/real.hpp"

namespace kdslash {

// A level is the square of the vector that the method iterates, which need not be the residual.
struct UpdateSchedule {
  static constexpr int shortest = 4;  // interval

  double fall = 0;       // of the level between updates
  double calm_fall = 0;  // the same while `calm`
  int interval = 0;      // the most iterations between updates; 0 for any number
  int glance = INT_MAX;  // a bound on that which the drift does not change
  bool calm = false;     // whether the last update found next to no drift
  int last = 0;          // the iteration of the last update
  double peak = 1;       // the largest level since then
  double undone = 0;     // the logarithm of the factor by which updates have raised the level, small rises aside

  KDSLASH_INLINE double due_level() const { return (calm ? calm_fall : fall) * peak; }

  KDSLASH_INLINE int due_iteration(int end) const {
    const int most = interval > 0 && interval < glance ? interval : glance;
    return most < end - last ? last + most : end;
  }

  // The drift is nearly orthogonal to the residual, so an update raises the level by its square. That grows as the
  // square of the interval, and 0.3% of it costs about as many iterations as the update itself does.
  KDSLASH_INLINE void take_drift(double iterated_level, double true_level, int iteration) {
    constexpr double usual_drift2 = 0.003;
    const double rise = iterated_level > 0 ? true_level / iterated_level : 1;
    // At a heavy mass one step may fall further than the precision resolves, and then nothing of use is undone.
    if (rise > 1.2 && true_level > due_level()) undone += std::log(rise);
    const double drift2 = magnitude(rise - 1);
    const int since = iteration - last;
    calm = drift2 < usual_drift2;
    if (interval > 0) {
      const double longest = larger(2.0 * since, 1.0 * interval);
      const double fitted = larger(larger(1.0 * shortest, interval / 2.0), since * std::sqrt(usual_drift2 / drift2));
      const double chosen = fitted < longest ? fitted : longest;
      interval = chosen < INT_MAX ? static_cast<int>(chosen) : INT_MAX;
    }
    last = iteration;
  }
};

}  // namespace kdslash
