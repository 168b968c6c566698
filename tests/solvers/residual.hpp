// The CPU reference's verdict on a solution.
#pragma once

#include "kdslash/solver.hpp"
#include "support.hpp"

namespace kdslash::test {

inline reference::Field reference_product(const GaugeField& gauge, const Application& application,
                                          const reference::Field& x) {
  return reference::evaluate(gauge.lattice().global(), application, {.thin = host_links(gauge)}, x);
}

// |b - product| / |b| of the worst source that is not zero.
inline double worst_residual(const Vector& product, const FermionField& b, int sources) {
  const Vector source = values_of(b);
  std::vector<std::array<double, 2>> squares(sources);
  for (std::size_t i = 0; i < source.size(); ++i) {
    auto& [residual, norm] = squares[i / b.shape().numbers_per_slice() % sources];
    residual += std::norm(source[i] - product[i]);
    norm += std::norm(source[i]);
  }
  double worst = 0;
  for (const auto& [residual, norm] : squares) {
    if (residual != 0 && !(residual / norm <= worst)) worst = residual / norm;  // keeps a NaN
  }
  return std::sqrt(worst);
}

inline double reference_residual(const GaugeField& gauge, const Application& application, const FermionField& x,
                                 const FermionField& b) {
  return worst_residual(values_of(gauge.lattice().global(), reference_product(gauge, application, host_field(x))), b,
                        application.rhs);
}

// A fallback would hide a fault of the method or the precision under test.
inline SolveResult alone(const SolveResult& result) {
  EXPECT_FALSE(result.changed_method);
  EXPECT_FALSE(result.raised_precision);
  return result;
}

inline bool is_solvable(const Action& action) { return !std::holds_alternative<Covdev>(action); }

// Those that take an operator of one's own.
inline std::vector<Method> krylov_methods() {
  std::vector<Method> methods = all_methods();
  std::erase(methods, Method::Multigrid);
  return methods;
}

inline PionResult pion_correlator(const GaugeField& gauge, const Action& action, int axis = 3,
                                  const OperatorOptions& options = {}, const SolverOptions& solver_options = {}) {
  return pion_correlators(gauge, action, {.axis = axis}, options, solver_options).front();
}

}  // namespace kdslash::test
