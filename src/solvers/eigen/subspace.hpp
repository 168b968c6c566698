// The vectors among which the lowest modes are sought, and their best approximations to modes, the Ritz pairs.
#pragma once

#include "eigen/chebyshev.hpp"

namespace kdslash {

// A is applied to the vectors in blocks, each of its sources() consecutive ones. Every call is collective.
class Subspace {
 public:
  // Of random vectors, which do not depend on the grid of ranks. They have the precision of `a`, which must outlive it.
  Subspace(const LinearOperator& a, int size);

  int size() const { return static_cast<int>(vectors.size()); }
  Precision precision() const { return x_.precision(); }
  // Other random vectors, and so many.
  void start_again(int size);
  // Adds random vectors, up to so many in all.
  void add_random(int size);
  // Block Lanczos: after the first `block` vectors, each further block is the filter times the one before, made
  // orthonormal to all before it. Returns the applications of A in one such step.
  int lanczos(ResidualFilter& filter, int block, Interval damped, int degree, const std::function<void()>& progress);
  // Keeps so many of the lowest Ritz pairs.
  void keep(int size);
  // Makes the vectors Ritz vectors, and finds their values and residuals. False if they were so far from orthogonal
  // that they are not yet so to rounding, which a second call mends.
  bool rayleigh_ritz();
  // Filters the block that starts at `first`. The `locked` lowest vectors stay as they are, and are projected out of
  // the others after every `period` steps.
  void filter(ResidualFilter& filter, int first, Interval damped, int degree, int locked, int period);

  std::vector<FermionField> vectors;
  std::vector<double> values;
  std::vector<double> residuals;

 private:
  std::span<FermionField> block(int first);
  std::vector<double> values_from(int first) const;
  // Leaves a block in x_, and A x − θ x in r_.
  void load_residuals(VectorSet some, const std::vector<double>& thetas);
  void find_residuals(const std::vector<double>& thetas);
  // The upper triangle of V† V, or of V† A V.
  DenseMatrix projected(bool with_a);

  const LinearOperator& a_;
  std::uint64_t next_seed_ = std::uint64_t{1} << 40U;  // far from those that users choose for sources
  int width_ = a_.sources();
  FermionField x_ = a_.make_field(), r_ = a_.make_field();
};

}  // namespace kdslash
