// The cases of bench that need a solver: how they are planned, timed and checked.
#include "bench/runner.hpp"
#include "fields/by_source.hpp"
#include "fields/range.hpp"
#include "multigrid/coarse_bench.hpp"
#include "multigrid/levels.hpp"
#include "solving/solver_plan.hpp"

namespace kdslash::app {
namespace {

SolverOptions solver_options(const Case& item) {
  if (item.timed == Timed::Solve) return {.method = item.method};
  return {.tolerance = 1e-8, .method = Method::Cg, .sloppy = item.options.precision};
}

OperatorOptions in_double(OperatorOptions options) {
  options.precision = Precision::Double;
  return options;
}

Json plan_coarse(const Case& item) {
  if (!has_method(item.action, Method::Multigrid))
    throw Error(concat("--coarse: ", name(item.action), " has no multigrid; choose a Wilson type of one flavour"));
  const Geometry coarse = choose_levels(item.geometry, {}).front();
  const Extents global = coarse.global, local = coarse.local();
  const int vectors = MultigridOptions().vectors;
  const Cost work = coarse_cost(global, vectors, item.options.rhs);
  // A coarse site sends all of its numbers, in single precision.
  HaloTraffic halo;
  for (int axis = 0; axis < 4; ++axis) {
    if (!coarse.partitioned(axis)) continue;
    halo.face_bytes.at(axis) = volume(local) / local.at(axis) * vectors * item.options.rhs * 8;
    halo.exchanges = 2;
  }
  const double memory = operator_memory(item.geometry, item.action, item.form, item.options) +
                        multigrid_memory(item.geometry, item.options, {}, Precision::Single);
  return {{"coarse_lattice", global},    {"face_bytes", halo.face_bytes},
          {"exchanges", halo.exchanges}, {"flops_per_site", work.flops_per_site},
          {"flops", work.flops},         {"bytes", work.bytes},
          {"memory_bytes", memory}};
}

// The reference confirms an operator that the solver has not touched, and that gives the residual of each solution.
Verdict judge_solutions(const GaugeField& gauge, const Case& item, std::uint64_t seed, VectorSet x,
                        const FermionField& b) {
  const Form form = item.shifts.empty() ? Form::Full : Form::Schur;
  const Sites sites = item.shifts.empty() ? Sites::All : Sites::Even;
  const Operator dirac = make_operator(gauge, item.action, {.rhs = item.options.rhs});
  FermionField r = dirac.make_field(sites);
  dirac.apply(r, b, form);
  Verdict verdict =
      Expected(gauge, application_of(item.action, form, Dagger::No, dirac.options()), seed, Coverage::Sample, sites)
          .judge(r, dirac.tolerance());
  if (!verdict.passed()) return verdict;
  verdict.error = 0;
  verdict.tolerance = solution_tolerance(item);
  const std::vector<double> sizes = norms(b.part(sites), item.options.rhs);
  for (std::size_t j = 0; j < x.size(); ++j) {
    dirac.apply(r, x[j], form);
    combine(r, {{{1}, b.part(sites)}, {{-1}, r}, {{item.shifts.empty() ? 0 : -item.shifts[j]}, x[j].part(sites)}});
    const std::vector<double> residuals = norms(r, item.options.rhs);
    for (std::size_t i = 0; i < sizes.size(); ++i)
      verdict.error = std::max(verdict.error, std::isfinite(residuals[i]) ? residuals[i] / sizes[i] : HUGE_VAL);
  }
  return verdict;
}

}  // namespace

Json plan_solver_case(const Case& item) {
  if (item.timed == Timed::Coarse) return plan_coarse(item);
  const SolveTask task = {.shifts = item.shifts};
  const double field = field_memory(item.geometry, field_shape(item.action, item.options.rhs), Precision::Double);
  const double solver = solver_memory(item.geometry, item.action, in_double(item.options), solver_options(item), task);
  return {{"memory_bytes", task.solutions() * field + solver}};
}

void Runner::time_solver_case(const GaugeField& gauge, const Case& item, Json& result) {
  if (item.timed == Timed::Coarse) return time_coarse(make_operator(gauge, item.action, item.options), result);
  item.timed == Timed::Solve ? time_solves(gauge, item, result) : time_iterations(gauge, item, result);
}

// The reference has judged the fine operator, and that is the judge of the coarse one.
void Runner::time_coarse(const Operator& dirac, Json& result) const {
  const double error =
      bench_coarse(dirac, [&](const auto& apply, const auto& wipe) { warm_up_and_time(apply, wipe, result); });
  if (!result.at("verified")) return;
  const double bound = tolerance(Precision::Half, Reconstruct::Eighteen);
  result.update(describe_check({.error = all_reduce(MPI_COMM_WORLD, error, MPI_MAX),
                                .tolerance = bound,
                                .sites_checked = result.at("sites_checked"),
                                .failed_ranks = ranks_where(MPI_COMM_WORLD, !(error <= bound))}));
}

void Runner::time_solves(const GaugeField& gauge, const Case& item, Json& result) const {
  const SolveTask task = {.shifts = item.shifts};
  FermionField b(gauge.lattice(), field_shape(item.action, item.options.rhs), Precision::Double);
  fill_random(b, source_seed(settings_));
  std::vector<FermionField> x;
  while (std::ssize(x) < task.solutions()) x.emplace_back(b.lattice(), b.shape(), Precision::Double);
  {
    Solver solver(gauge, item.action, item.options, solver_options(item), task);
    warm_up(solver, solver_options(item), [&] { return solver.solve(x, b, task); });
    SolveResult last;
    const auto call = [&] { result["reductions"] = reductions_of([&] { last = solver.solve(x, b, task); }); };
    const double seconds = time(call, 1, result);
    result.update({{"iterations", last.iterations},
                   {"bytes", last.bytes},
                   {"flops", last.flops},
                   {"time_s", seconds},
                   {"sloppy", name(last.sloppy)},
                   {"raised_precision", last.raised_precision}});
    if (last.link_precision) result["link_precision"] = name_of_choice(*last.link_precision);
  }
  result.update(describe_check(judge_solutions(gauge, item, source_seed(settings_), x, b)));
}

// The source is M times a random field, which the reference confirms and the solves must find again.
void Runner::time_iterations(const GaugeField& gauge, const Case& item, Json& result) {
  FermionField known(gauge.lattice(), field_shape(item.action), Precision::Double);
  FermionField b(gauge.lattice(), known.shape(), Precision::Double);
  fill_random(known, source_seed(settings_));
  make_operator(gauge, item.action).apply(b, known, Form::Full);
  Verdict verdict = expected_for(gauge, {item.action, Form::Full}, Sites::All).judge(b, 1e-12);

  const Solver solver(gauge, item.action, in_double(item.options), solver_options(item));
  FermionField x = solver.make_field();
  SolveResult last;
  const auto call = [&] { result["reductions"] = reductions_of([&] { last = solver.solve(x, b); }); };
  time(call, static_cast<int>(std::ceil(settings_.batch_seconds / time_batch(call, 1))), result);
  result.update({{"iterations", last.iterations}, {"bytes", last.bytes}});
  for (const char* key : {"time_us", "time_us_min", "time_us_max", "energy_j", "bytes"}) {
    if (result.contains(key)) result[key] = result[key].get<double>() / std::max(last.iterations, 1);
  }
  axpby(-1, known, 1, x);
  const bool solved = last.converged && verdict.passed();
  // Every real of the known field is of order 1, so a rank is at fault if any of its own is far off.
  if (verdict.passed()) verdict.failed_ranks = ranks_where(MPI_COMM_WORLD, largest_local_real(x) > 1e-3);
  verdict.error = solved ? std::sqrt(norm2(x) / norm2(known)) : HUGE_VAL;
  verdict.tolerance = solution_tolerance(item);
  result.update(describe_check(verdict));
}

}  // namespace kdslash::app
