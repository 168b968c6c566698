// Numbers as the tables show them.
#pragma once

#include <iomanip>

#include "operators/actions/description.hpp"

namespace kdslash::app {

// With `digits` after the point, as in "12.50" and "1.2e-07".
inline std::string fixed(double value, int digits) { return concat(std::fixed, std::setprecision(digits), value); }
inline std::string scientific(double value, int digits = 1) {
  return concat(std::scientific, std::setprecision(digits), value);
}

// As in "2.5%" and "noisy 31.0%".
inline std::string scatter_text(double scatter, bool noisy) {
  return std::isnan(scatter) ? "unknown" : concat(noisy ? "noisy " : "", fixed(100 * scatter, 1), '%');
}

// As in "1.25x" and "0.0011x".
inline std::string times(double ratio) { return fixed(ratio, ratio < 0.1 ? 4 : 2) + "x"; }

}  // namespace kdslash::app
