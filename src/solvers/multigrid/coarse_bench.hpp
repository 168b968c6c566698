// The first coarse operator of multigrid on its own, to time it. Its null vectors are random, which changes no time.
#pragma once

#include "kdslash/operator.hpp"

namespace kdslash {

// Every call is collective.
class CoarseBench {
 public:
  // With the default blocks and vectors, and the operator's sources.
  explicit CoarseBench(const Operator& dirac);
  ~CoarseBench();
  CoarseBench(const CoarseBench&) = delete;
  CoarseBench& operator=(const CoarseBench&) = delete;

  // Applies X + Y to a random x, on both parities.
  void apply();
  // Wipes out the last result.
  void forget();
  // This rank's largest error of that result, relative to the largest real of P† M P x as the fine operator gives it.
  double local_error() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace kdslash
