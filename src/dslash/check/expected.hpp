// Compares a field on the device with the CPU reference.
#pragma once

#include <cmath>

#include "kdslash/geometry.hpp"
#include "reference/dirac.hpp"

namespace kdslash {

enum class Coverage : std::uint8_t {
  Whole,   // every site
  Sample,  // on each rank: its corners, its faces, its middle, and some at random
};

// The same on every rank.
struct Verdict {
  double error = 0;  // max|result - reference| / max|reference| over the sites covered
  double tolerance = 0;
  std::int64_t sites_checked = 0;      // by each rank
  std::vector<int> failed_ranks = {};  // whose own sites are beyond the tolerance

  bool passed() const { return error <= tolerance && failed_ranks.empty(); }
};

// The reference's result for the input fill_random(seed). It serves every precision and compression.
class Expected {
 public:
  // `sites` are those that the results will hold. Collective.
  Expected(const GaugeField& gauge, const Application& application, std::uint64_t seed, Coverage coverage,
           Sites sites = Sites::All);

  // A value that is not finite, covered or not, makes its rank's error infinite. Collective.
  Verdict judge(const FermionField& result, double tolerance) const;
  double error(const FermionField& result) const { return judge(result, HUGE_VAL).error; }

  // An estimate of the host memory that a rank needs to make and keep `count` of these with Coverage::Whole.
  static double whole_memory(const Geometry& geometry, const Application& application, std::int64_t count);

 private:
  Extents local_;
  Coordinates origin_;
  FieldShape shape_;
  std::vector<std::int64_t> sites_;           // local, rising
  std::vector<std::complex<double>> values_;  // [site, slice, spin, colour]
};

}  // namespace kdslash
