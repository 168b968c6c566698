// kdslash solve: M x = b for a given source, or for a random one as a benchmark.
#include "commands/solving.hpp"

namespace kdslash::app {
namespace {

void refuse_mixtures(const Settings& settings) {
  std::vector<std::string> given;
  for (const char* option : {"--shifts", "--masses", "--physical", "--guess"}) {
    if (settings.has(option)) given.emplace_back(option);
  }
  if (given.size() > 1) throw Error(concat(given[0], " and ", given[1], " do not go together; leave one out"));
  if (settings.keep_unconverged && settings.out.empty())
    throw Error("--keep-unconverged is for --out; give --out FILE too");
  if (settings.physical) check_physical(settings.actions.front());
}

// x holds any guess.
SolveResult run_solver(const Settings& settings, const SolverPlan& plan, const Links& links,
                       const SolverOptions& options, std::vector<FermionField>& x, const FermionField& b) {
  const Action action = links.attach(plan.action);
  if (!settings.shifts.empty())
    return MultiSolver::for_shifts(links.gauge(), action, settings.shifts, plan.options, options).solve(x, b);
  if (!settings.masses.empty())
    return MultiSolver::for_masses(links.gauge(), action, settings.masses, plan.options, options).solve(x, b);
  const Solver solver(links.gauge(), action, plan.options, options);
  if (settings.guess.empty()) return solver.solve(x[0], b);
  read_fermion(x[0], settings.guess);
  return solver.solve_from(x[0], b);
}

SolveResult timed_solve(const Settings& settings, const SolverPlan& plan, const Links& links,
                        std::vector<FermionField>& x, const FermionField& b) {
  if (settings.in.empty() || plan.options.tuner) {
    // Tuning and the first launch of each kernel stay out of the time.
    SolverOptions brief = settings.solver;
    brief.max_iterations = 2;
    static_cast<void>(run_solver(settings, plan, links, brief, x, b));
  }
  ProgressLine progress("solving");
  return run_solver(settings, plan, links, with_progress(settings, progress), x, b);
}

}  // namespace

int solve(const Settings& settings, Report& report) {
  refuse_mixtures(settings);
  const SolverPlan plan = plan_solver(settings);
  if (settings.dry_run) {
    report_problem(settings, plan, report);
    report.print("memory a rank", format_bytes(plan.bytes));
    return 0;
  }
  const bool benchmark = settings.in.empty();
  const double bandwidth = benchmark ? copy_bandwidth(MPI_COMM_WORLD) : 0;
  const Lattice lattice = make_lattice(settings, plan.geometry);
  const FieldShape shape = field_shape(plan.action, plan.options.rhs);
  const std::size_t several = settings.shifts.size() + settings.masses.size();
  FermionField b(lattice, shape, Precision::Double);
  std::vector<FermionField> x;
  while (x.size() < std::max<std::size_t>(several, 1)) x.emplace_back(lattice, shape, Precision::Double);
  FermionField given = settings.physical ? FermionField(lattice, {}, Precision::Double) : b;
  benchmark ? fill_random(given, source_seed(settings)) : read_fermion(given, settings.in);
  const Links links(settings, lattice, {plan.action});
  std::optional<PhysicalMap> walls;
  if (settings.physical) walls.emplace(links.gauge(), plan.action, plan.options).to_5d(b, given);
  const SolveResult result = timed_solve(settings, plan, links, x, b);
  if (walls) walls->to_4d(given, x[0]);

  const int status = report_solve(settings, plan, links, result, report);
  if (benchmark) {
    report.json()["bandwidth_gb_s"] = bandwidth / 1e9;
    report.print("copy bandwidth", fixed(bandwidth / 1e9, 1) + " GB/s");
  }
  if ((result.converged || settings.keep_unconverged) && !settings.out.empty()) {
    several > 0 ? write_fermions(x, settings.out) : write_fermion(walls ? given : x[0], settings.out);
    report.print("written", settings.out);
  }
  return status;
}

}  // namespace kdslash::app
