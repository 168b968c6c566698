// Times a case of the suite of solvers, and checks its solution.
#pragma once

#include "bench/cases.hpp"
#include "check/expected.hpp"
#include "core/message.hpp"
#include "fields/by_source.hpp"

namespace kdslash::app {

class TimedSolve {
 public:
  // Set-up, tuning and the first launch of each kernel happen here. Collective.
  TimedSolve(const GaugeField& gauge, const Case& item, std::uint64_t seed)
      : gauge_(gauge),
        item_(item),
        seed_(seed),
        b_(gauge.lattice(), field_shape(item.action, item.options.rhs), Precision::Double) {
    fill_random(b_, seed);
    while (x_.size() < std::max<std::size_t>(item.shifts.size(), 1))
      x_.emplace_back(b_.lattice(), b_.shape(), Precision::Double);
    const SolverOptions options = suite_solver(item);
    if (item.shifts.empty()) {
      warm(one_.emplace(gauge, item.action, item.options, options), options);
    } else {
      warm(several_.emplace(MultiSolver::for_shifts(gauge, item.action, item.shifts, item.options, options)), options);
    }
  }

  SolveResult operator()() { return one_ ? one_->solve(x_[0], b_) : several_->solve(x_, b_); }

  // The reference confirms an operator that the solver has not touched, and that gives the residual of the last solve.
  Verdict judge() {
    one_.reset();
    several_.reset();
    const Form form = item_.shifts.empty() ? Form::Full : Form::Schur;
    const Sites sites = item_.shifts.empty() ? Sites::All : Sites::Even;
    const Operator dirac = make_operator(gauge_, item_.action, {.rhs = item_.options.rhs});
    FermionField r = dirac.make_field(sites);
    dirac.apply(r, b_, form);
    Verdict verdict = Expected(gauge_, application_of(item_.action, form, Dagger::No, dirac.options()), seed_,
                               Coverage::Sample, sites)
                          .judge(r, dirac.tolerance());
    if (!verdict.passed()) return verdict;
    verdict.error = 0;
    verdict.tolerance = 1.001 * suite_solver(item_).tolerance;  // the residual has rounding errors of its own
    for (std::size_t j = 0; j < x_.size(); ++j) {
      dirac.apply(r, x_[j], form);
      if (!item_.shifts.empty()) axpby(item_.shifts[j], x_[j].part(sites), 1, r);
      axpby(1, b_.part(sites), -1, r);
      const std::vector<double> residuals = norms(r, item_.options.rhs);
      const std::vector<double> sizes = norms(b_.part(sites), item_.options.rhs);
      for (std::size_t i = 0; i < sizes.size(); ++i)
        verdict.error = std::max(verdict.error, std::isfinite(residuals[i]) ? residuals[i] / sizes[i] : HUGE_VAL);
    }
    return verdict;
  }

 private:
  void warm(auto& solver, const SolverOptions& options) {
    solver.set_limits(options.tolerance, 2);
    static_cast<void>((*this)());
    solver.set_limits(options.tolerance, options.max_iterations);
  }

  GaugeField gauge_;
  Case item_;
  std::uint64_t seed_;
  FermionField b_;
  std::vector<FermionField> x_;
  std::optional<Solver> one_;
  std::optional<MultiSolver> several_;
};

}  // namespace kdslash::app
