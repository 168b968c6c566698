// What a short Lanczos run from a random vector tells of the spectrum of a Hermitian operator.
//
// The eigenvalues of its tridiagonal matrix are the nodes of a Gauss quadrature over the spectrum. The weight of each,
// the square of its vector's first element, is about the fraction of all eigenvalues that lie near it.
#pragma once

#include "eigen/chebyshev.hpp"

namespace kdslash {

// Every call is collective.
class SpectrumProbe {
 public:
  // `a` must outlive it.
  explicit SpectrumProbe(const LinearOperator& a);

  // An estimate of the lowest eigenvalue, and a safe bound on the highest.
  Interval bounds() const { return bounds_; }
  // The value below which about this fraction of the eigenvalues lies. The run goes on until it can tell.
  double quantile(double fraction);
  int steps() const { return static_cast<int>(alphas_.size()); }
  // About this fraction of the eigenvalues lies below bounds().lower.
  double below_lowest() const { return below_.front(); }
  // False if no step is left to make, since the few distinct eigenvalues have all been found.
  bool extend(int total_steps);

 private:
  const LinearOperator& a_;
  FermionField v_ = a_.make_field(), last_ = a_.make_field(), w_ = a_.make_field();
  std::vector<double> alphas_, betas_;
  std::vector<double> nodes_;
  std::vector<double> below_;  // the weight below each node, with half of its own
  Interval bounds_ = {};
};

}  // namespace kdslash
