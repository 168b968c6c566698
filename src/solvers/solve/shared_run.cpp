// For masses: with S = 4 m² − H², x is S⁻¹ (2 m b + H b) on one parity. So b and H b are solved for, as two sources.
#include "solve/shared_run.hpp"

namespace kdslash {
namespace {

Operator for_task(const Operator& dirac, const SolveTask& task) {
  return task.masses.empty() ? dirac : dirac.impl().with_sources(2 * dirac.options().rhs);
}

std::vector<double> shifts_of(const SolveTask& task) {
  std::vector<double> shifts = task.shifts;
  for (const double mass : task.masses) shifts.push_back(4 * mass * mass);
  return shifts;
}

}  // namespace

// The run has no reliable updates, so whatever its precision leaves undone, each shift must do alone. That pays only
// where it does so in 16 bits, at a third of the cost of double or less. A light shift is left most of its way, so a
// CPU stays in double if there are several.
const Operator& shared_operator(const Operators& operators, const SolverOptions& options, const SolveTask& task) {
  constexpr double light = 2e-3;  // a bound on the least eigenvalue, which is 4 m² at a staggered mass of 0.022
  if (options.sloppy) return operators.sloppy;
  const auto& schur = operators.exact.impl().description().schur;
  const double least = schur.positive() ? schur.factor * schur.factor : 0;
  const auto light_shifts = std::ranges::count_if(shifts_of(task), [&](double shift) { return least + shift < light; });
  const bool pays = operators.sloppy.options().precision == Precision::Half && (DeviceTraits::gpu || light_shifts < 2);
  return pays ? operators.single : operators.exact;
}

SharedRun::SharedRun(const Operators& operators, const Operator& shared, const SolveTask& task)
    : exact_(operators.exact),
      masses_(task.masses.size()),
      system_(for_task(shared, task), Recipe::Schur, Role::Positive),
      run_(system_, task.several(), operators.sloppy.options().precision),
      block_(exact_.lattice(), field_shape(exact_.action(), system_.sources()), Precision::Double,
             exact_.options().parity) {}

bool SharedRun::serves(const Operator& shared, const SolveTask& task) const {
  return shared.options().precision == system_.dirac().options().precision && task.masses.size() == masses_ &&
         task.several() == run_.shifts();
}

std::vector<SolveResult> SharedRun::guess(std::span<FermionField> x, const FermionField& b, const SolveTask& task,
                                          const SolverOptions& options, const Deflation* deflation) {
  const int sources = exact_.options().rhs;
  FermionField half = b.part(block_.sites());
  const std::vector<double> shifts = shifts_of(task);
  std::vector<double> targets;
  for (int j = 0; j < task.several(); ++j) {
    // The residual of M is that of b, plus that of H b over 2 m. A rough guess at the second is enough, since a
    // solution that misses its tolerance is refined.
    const double margin = masses_ > 0 ? 0.5 * std::min(1.0, std::abs(task.masses[j]) / 2) : 0.9;
    const double target = margin * (task.tolerances.empty() ? options.tolerance : task.tolerances[j]);
    // The run cannot be deflated anew as it goes, so it takes the shifts that need that only as far as it lasts.
    targets.push_back(deflation != nullptr && shifts[j] < deflation->reach() ? std::max(target, deflated_fall)
                                                                             : target);
  }
  if (masses_ > 0) {
    for (int i = 0; i < sources; ++i) copy_slice(block_, i, half, i);
    exact_.apply_in_frame(half, b.part(other_parity(half.sites())), Form::Hop);
    for (int i = 0; i < sources; ++i) copy_slice(block_, sources + i, half, i);
  } else {
    copy(block_, b);
  }

  std::optional<DenseMatrix> low;
  if (deflation != nullptr) low = deflation->remove_from(block_);
  std::vector<SolveResult> accounts = run_.solve(block_, shifts, targets, options);
  for (int j = 0; j < task.several(); ++j) {
    FermionField own = x[j].part(block_.sites());
    FermionField& solution = masses_ > 0 ? block_ : own;
    run_.copy_solution(solution, j);
    if (low) deflation->add_solution(solution, *low, shifts[j]);
    if (masses_ == 0) continue;
    fill_zero(x[j]);
    std::vector<SourceResult>& pairs = accounts[j].sources;
    for (int i = 0; i < sources; ++i) {
      copy_slice(own, i, block_, i);
      copy_slice(half, i, block_, sources + i);
      pairs[i].iterations = std::max(pairs[i].iterations, pairs[sources + i].iterations);
    }
    pairs.resize(sources);
    axpby(1, half, 2 * task.masses[j], own);
  }
  return accounts;
}

}  // namespace kdslash
