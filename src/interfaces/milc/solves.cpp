// The hop and the solves.
#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <utility>
#include <vector>

#include "milc/job.hpp"

namespace kdslash::milc {
namespace {

// One parity of MILC's colour vectors, from the start of that parity.
kds_array half_at(int precision, void* start, QudaParity parity) {
  if (parity != QUDA_EVEN_PARITY && parity != QUDA_ODD_PARITY) refuse("the parity must be even or odd");
  kds_array array = array_of(precision, start, 3);
  array.bytes /= 2;
  array.sites = parity == QUDA_EVEN_PARITY ? KDS_EVEN : KDS_ODD;
  return array;
}

// The same from the start of the whole field.
kds_array half_of(int precision, void* field, QudaParity parity) {
  kds_array array = half_at(precision, field, parity);
  if (parity == QUDA_ODD_PARITY && field != nullptr) array.data = static_cast<char*>(field) + array.bytes;
  return array;
}

// The solver takes tolerances below 1, and MILC a residual strictly below its target.
double tolerance_for(double target) { return std::min(0.999 * target, 0.5); }

// Lowers the heavy-quark residual of a solution, on the host and in double.
//
// A heavy quark's solution falls by many orders of magnitude, so a global residual says nothing of its tail. But a
// site's residual comes from its neighbourhood alone, and is accurate at any size. So each round takes the sites whose
// residual is small beside their own solution as done, and solves for the residual of the others.
class TailSolve {
 public:
  TailSolve(const kds_array& x, const kds_array& b, double shift, QudaParity parity)
      : x_(widened(x)), b_(widened(b)), r_(b_.size()), shift_(shift), parity_(parity) {
    measure();
  }

  double residual = 0;
  double heavy_quark_residual = 0;

  // Returns the iterations.
  int lower(double heavy_quark_target, int limit) {
    constexpr int max_rounds = 40;  // which span the range of a double
    int iterations = 0;
    for (int round = 0; round < max_rounds && heavy_quark_residual >= heavy_quark_target && iterations < limit;
         ++round) {
      const double share = std::pow(heavy_quark_target / 2, 2);
      for (std::size_t i = 0; i < r_.size(); i += 3) {
        if (square(r_, i) <= share * square(x_, i)) std::fill_n(&r_[i], 3, 0);
      }
      Numbers step(r_.size());
      const kds_array of_step = array(step), of_r = array(r_);
      const double tolerance = std::clamp(0.1 * heavy_quark_target / heavy_quark_residual, 1e-10, 0.1);
      const kds_task task = {0, 0, 0, 1, &shift_, &tolerance, limit - iterations, nullptr};
      kds_result result = {};
      require(kds_solver_solve(job().quarks.solver(parity_), &of_step, &of_r, &task, &result));
      iterations += result.iterations;
      std::ranges::transform(x_, step, x_.begin(), std::plus());
      measure();
    }
    return iterations;
  }

  void store(const kds_array& x) const {
    if (x.precision == KDS_SINGLE) {
      std::ranges::transform(x_, static_cast<std::complex<float>*>(x.data),
                             [](auto z) { return std::complex<float>(z); });
    } else {
      std::ranges::copy(x_, static_cast<std::complex<double>*>(x.data));
    }
  }

 private:
  using Numbers = std::vector<std::complex<double>>;

  static Numbers widened(const kds_array& array) {
    Numbers numbers(job().sites() / 2 * 3);
    for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = number_at(array, i / 3, static_cast<int>(i % 3));
    return numbers;
  }

  static double square(const Numbers& v, std::size_t first) {
    return std::norm(v[first]) + std::norm(v[first + 1]) + std::norm(v[first + 2]);
  }

  kds_array array(Numbers& numbers) const { return half_at(2, numbers.data(), parity_); }

  void measure() {
    // Two hops serve either parity.
    Numbers between(x_.size());
    const kds_array of_x = array(x_), of_r = array(r_);
    const kds_array other =
        half_at(2, between.data(), parity_ == QUDA_EVEN_PARITY ? QUDA_ODD_PARITY : QUDA_EVEN_PARITY);
    require(kds_operator_apply(job().quarks.dirac(), &other, &of_x, "hop", 0));
    require(kds_operator_apply(job().quarks.dirac(), &of_r, &other, "hop", 0));
    for (std::size_t i = 0; i < r_.size(); ++i) r_[i] += b_[i] - shift_ * x_[i];
    double r2 = 0, b2 = 0, ratios = 0;
    for (std::size_t i = 0; i < r_.size(); i += 3) {
      r2 += square(r_, i);
      b2 += square(b_, i);
      ratios += square(x_, i) > 0 ? square(r_, i) / square(x_, i) : square(r_, i) > 0 ? 1 : 0;
    }
    residual = std::sqrt(job().sum_over_ranks(r2) / job().sum_over_ranks(b2));
    heavy_quark_residual =
        std::sqrt(job().sum_over_ranks(ratios) / job().sum_over_ranks(static_cast<double>(r_.size()) / 3));
  }

  Numbers x_, b_, r_;
  double shift_;
  QudaParity parity_;
};

}  // namespace
}  // namespace kdslash::milc

using namespace kdslash::milc;

void qudaDslash(int precision, int /*inner_precision*/, QudaInvertArgs_t arguments, const void* fat,
                const void* lengthy, void* in, void* out, int* iterations) {
  job().quarks.take_links(precision, fat, lengthy, std::exchange(*iterations, 0));
  const QudaParity other = arguments.evenodd == QUDA_EVEN_PARITY ? QUDA_ODD_PARITY : QUDA_EVEN_PARITY;
  const kds_array to = half_of(precision, out, arguments.evenodd), from = half_of(precision, in, other);
  require(kds_operator_apply(job().quarks.dirac(), &to, &from, "hop", 0));
}

void qudaInvert(int precision, int /*inner_precision*/, double mass, QudaInvertArgs_t arguments, double target,
                double heavy_quark_target, const void* fat, const void* lengthy, void* b, void* x, double* residual,
                double* heavy_quark_residual, int* iterations) {
  job().quarks.take_links(precision, fat, lengthy, *iterations);
  if (!(std::max(target, heavy_quark_target) > 0)) refuse("a solve needs a target for one of its two residuals");
  const QudaParity parity = arguments.evenodd;
  const kds_array of_x = half_of(precision, x, parity), of_b = half_of(precision, b, parity);
  const double shift = 4 * mass * mass, tolerance = tolerance_for(target > 0 ? target : heavy_quark_target);
  const int limit = std::max(arguments.max_iter, 1);
  const kds_task task = {0, 0, 1, 1, &shift, &tolerance, limit, nullptr};
  kds_result result = {};
  if (require(kds_solver_solve(job().quarks.solver(parity), &of_x, &of_b, &task, &result)) != KDS_OK)
    complain(std::string("the solve did not converge: ") + kds_message());
  *iterations = result.iterations;
  *residual = result.residual;
  *heavy_quark_residual = 0;
  if (!(heavy_quark_target > 0) || result.residual > tolerance) return;

  TailSolve tail(of_x, of_b, shift, parity);
  *iterations += tail.lower(heavy_quark_target, limit - result.iterations);
  tail.store(of_x);
  *residual = tail.residual;
  *heavy_quark_residual = tail.heavy_quark_residual;
  if (tail.heavy_quark_residual < heavy_quark_target) return;
  complain("the solve did not reach its heavy-quark residual");
  *residual = std::max(*residual, target);
}

void qudaMultishiftInvert(int precision, int /*inner_precision*/, int count, const double* shifts,
                          QudaInvertArgs_t arguments, const double* targets, double* heavy_quark_targets,
                          const void* fat, const void* lengthy, void* b, void** x, double* residuals,
                          double* heavy_quark_residuals, int* iterations) {
  job().quarks.take_links(precision, fat, lengthy, *iterations);
  double least = std::numeric_limits<double>::infinity();
  for (int j = 0; j < count; ++j) {
    if (heavy_quark_targets[j] > 0) refuse("a solve for several shifts takes no heavy-quark target");
    if (targets[j] > 0) least = std::min(least, targets[j]);
  }
  if (std::isinf(least)) refuse("a solve for several shifts needs a target for one of them");
  std::vector<kds_array> of_x;
  std::vector<double> tolerances;
  for (int j = 0; j < count; ++j) {
    of_x.push_back(half_of(precision, x[j], arguments.evenodd));
    tolerances.push_back(tolerance_for(targets[j] > 0 ? targets[j] : least));
  }
  const kds_array of_b = half_of(precision, b, arguments.evenodd);
  const kds_task task = {0, 0, 0, count, shifts, tolerances.data(), std::max(arguments.max_iter, 1), residuals};
  kds_result result = {};
  if (require(kds_solver_solve(job().quarks.solver(arguments.evenodd), of_x.data(), &of_b, &task, &result)) != KDS_OK)
    complain(std::string("the solve for several shifts did not converge: ") + kds_message());
  *iterations = result.iterations;
  for (int j = 0; j < count; ++j) {
    const bool failed = !(residuals[j] <= tolerances[j]);
    heavy_quark_targets[j] = failed ? tolerances[j] : 0;
    heavy_quark_residuals[j] = failed ? 1 : 0;
  }
}
