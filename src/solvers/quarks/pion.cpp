// The pion correlator.
#include <algorithm>

#include "core/message.hpp"
#include "core/system.hpp"
#include "kdslash/plan.hpp"
#include "operators/actions/description.hpp"
#include "quarks/propagator.hpp"
#include "quarks/sources.hpp"
#include "solve/solver_impl.hpp"

namespace kdslash {
namespace {

// As in "3, 7 to 12".
std::string ranges(const std::vector<int>& numbers) {
  std::vector<std::string> parts;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    parts.push_back(first == last ? concat(numbers[first]) : concat(numbers[first], " to ", numbers[last]));
  }
  return join(parts);
}

// Sets the correlator, which starts on the source's slice, and warns of slices that are not accurate. Collective.
void finish(PionResult& result, const Correlation& sums, int source_slice, MPI_Comm comm, double tolerance) {
  if (!result.solves.converged) return result.propagator.clear();
  const int slices = static_cast<int>(sums.squares.size());
  for (int t = 0; t < slices; ++t) {
    const int slice = (t + source_slice) % slices;
    result.correlator.push_back(sums.squares[slice]);
    // A square has twice the relative error of its root, and the estimate is allowed as much again.
    const bool good = 4 * std::sqrt(sums.errors[slice]) <= 1e-6 * std::sqrt(sums.squares[slice]);
    if (!good || (sums.underflows && sums.squares[slice] < least_squares)) result.unresolved_slices.push_back(t);
  }
  if (result.unresolved_slices.empty()) return;
  warn(comm, concat("slices ", ranges(result.unresolved_slices), " of the correlator are not good to 1e-6: ",
                    tolerance > SolverOptions().tolerance
                        ? "the tolerance is too loose for that"
                        : concat("they lie below ", least_squares,
                                 " or the rounding of their neighbours, or the solver stalled")));
}

// The most components that divide their number and fit in memory. Collective.
int batch_size(const Lattice& lattice, const Action& action, const PionOptions& pion, OperatorOptions options,
               const SolverOptions& solver_options) {
  const Geometry geometry = geometry_of(lattice);
  const int components = field_shape(action).numbers_per_slice();
  for (options.rhs = takes_sources(action) ? components : 1; options.rhs > 1; --options.rhs) {
    const double bytes = pion_memory(geometry, action, options, solver_options, pion);
    if (components % options.rhs == 0 && has_memory(lattice.comm(), 1.25 * bytes)) break;
  }
  return options.rhs;
}

}  // namespace

void check_pion(const Action& action, const OperatorOptions& options, const SolverOptions& solver_options,
                const std::vector<double>& masses) {
  if (describe(action).slices.kind == Slices::Kind::Flavours)
    throw BadSetting(concat("`operator` ", name(action), ": pion takes no doublet; choose an operator of one flavour"));
  if (options.rhs != 1)
    throw BadSetting(concat("`rhs` ", options.rhs, ": pion makes its own sources; leave `rhs` out"));
  check_solver(action, options, solver_options, {.masses = masses});
}

double pion_memory(const Geometry& geometry, const Action& action, const OperatorOptions& options,
                   const SolverOptions& solver_options, const PionOptions& pion) {
  const SolveTask task = {.masses = pion.masses};
  const FieldShape shape = field_shape(action);
  const double quark = field_memory(geometry, {.spins = shape.spins}, Precision::Double);
  // The source, each solution, a residual and its correction; the propagator and a 4D source; the source's colours.
  return solver_memory(geometry, action, options, solver_options, task) +
         (3 + task.solutions()) * options.rhs * field_memory(geometry, shape, Precision::Double) +
         (1 + (pion.keep_propagator ? task.solutions() * shape.numbers_per_slice() : 0)) * quark +
         gauge_memory({geometry.local()}) / 4;
}

std::vector<PionResult> pion_correlators(const GaugeField& gauge, const Action& action, const PionOptions& pion,
                                         const OperatorOptions& options, const SolverOptions& given) {
  require_same_values(gauge.lattice().comm(), action, pion, options, given);
  const SolveTask task = {.masses = pion.masses};
  const SolverOptions solver_options = with_setup(gauge.lattice().comm(), action, options, given, task);
  check_pion(action, options, solver_options, pion.masses);
  check_multigrid(geometry_of(gauge.lattice()), solver_options);
  const SourceColours source(gauge, pion.source, pion.axis);
  warn_of_open_boundary(gauge, action, pion.source.at);
  const Lattice& lattice = gauge.lattice();
  OperatorOptions batched = options;
  batched.rhs = batch_size(lattice, action, pion, options, solver_options);
  const Solver solver(gauge, action, batched, solver_options, task);
  const FieldShape shape = field_shape(action, batched.rhs);
  std::optional<PhysicalMap> walls;
  if (describe(action).slices.wall_source) walls.emplace(solver);
  const auto quark = [&] { return FermionField(lattice, {.spins = shape.spins}, Precision::Double); };

  FermionField b(lattice, shape, Precision::Double);
  FermionField four_d = walls ? quark() : b;
  std::vector<FermionField> x = make_vectors(task.solutions(), b, 1);
  std::vector<PionResult> results(x.size());
  std::vector<Correlation> sums(x.size(), Correlation(lattice.global().at(pion.axis)));
  for (int first = 0; first < shape.numbers_per_slice(); first += batched.rhs) {
    source.fill(four_d, first);
    if (walls) walls->to_5d(b, four_d);
    std::vector<SolveResult> solves = solver.impl().solve(x, b, task);
    for (int j = 0; j < std::ssize(x); ++j) {
      solver.impl().select(task, j);
      if (solves[j].converged) resolve_slices(solver.impl(), solver_options, x[j], b, pion.axis, solves[j], sums[j]);
      accumulate(results[j].solves, solves[j]);
      for (int i = 0; pion.keep_propagator && i < batched.rhs; ++i) {
        FermionField& kept = results[j].propagator.emplace_back(quark());
        walls ? walls->to_4d(kept, x[j]) : copy_slice(kept, 0, x[j], i);
      }
    }
    if (std::ranges::none_of(results, [](const PionResult& result) { return result.solves.converged; })) break;
  }
  for (std::size_t j = 0; j < results.size(); ++j)
    finish(results[j], sums[j], pion.source.at.at(pion.axis), lattice.comm(), solver_options.tolerance);
  return results;
}

}  // namespace kdslash
