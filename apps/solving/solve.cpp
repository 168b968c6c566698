// kdslash solve: M x = b for a given source, or for a random one as a benchmark.
#include "solving/solver_plan.hpp"

namespace kdslash::app {
namespace {

void refuse_mixtures(const Settings& settings) {
  std::vector<std::string> given = {"--shifts", "--masses", "--physical", "--guess"};
  std::erase_if(given, [&](const std::string& option) { return !settings.has(option); });
  if (given.size() > 1) throw Error(concat(given[0], " and ", given[1], " do not go together; leave one out"));
  for (const char* option : {"--dagger", "--form", "--tolerances"}) {
    if (settings.physical && settings.has(option) && settings.given.at(option) != "full")
      throw Error(concat(option, " and --physical do not go together; leave one out"));
  }
  if (settings.keep_unconverged && settings.out.empty())
    throw Error("--keep-unconverged is for --out; give --out FILE too");
  if (settings.physical) check_physical(settings.actions.front());
}

// For as many sources at a time as the solver has.
SolveResult in_batches(const Solver& solver, int batch, FermionField& x, const FermionField& b, const SolveTask& task) {
  FermionField some_x = solver.make_field(), some_b = solver.make_field();
  SolveResult total;
  for (int first = 0; first < b.shape().slices; first += batch) {
    for (int i = 0; i < batch; ++i) {
      copy_slice(some_x, i, x, first + i);
      copy_slice(some_b, i, b, first + i);
    }
    accumulate(total, solver.solve({&some_x, 1}, some_b, task));
    for (int i = 0; i < batch; ++i) copy_slice(x, first + i, some_x, i);
  }
  return total;
}

SolveResult run_solver(const Settings& settings, const SolverPlan& plan, const Links& links,
                       std::vector<FermionField>& x, const FermionField& b) {
  ProgressLine progress("solving");
  OperatorOptions batched = plan.options;
  batched.rhs = plan.batch;
  Solver solver(links.gauge(), links.attach(plan.action), batched, with_progress(settings, progress), settings.task);
  const auto run = [&] {
    if (settings.physical) return solver.solve_physical(x[0], b);
    if (settings.task.from_guess) read_fermion(x[0], settings.guess);
    return plan.batch == plan.options.rhs ? solver.solve(x, b, settings.task)
                                          : in_batches(solver, plan.batch, x[0], b, settings.task);
  };
  if (settings.in.empty() || plan.options.tuner) warm_up(solver, settings.solver, run);
  return run();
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
  const FieldShape shape = settings.physical ? FieldShape() : field_shape(plan.action, plan.options.rhs);
  report.reserve_out(lattice.global_volume() * settings.task.solutions() * shape.slices * shape.numbers_per_slice());
  FermionField b(lattice, shape, Precision::Double);
  std::vector<FermionField> x;
  while (std::ssize(x) < settings.task.solutions()) x.emplace_back(lattice, shape, Precision::Double);
  benchmark ? fill_random(b, source_seed(settings)) : read_fermion(b, settings.in);
  const Links links(settings, lattice, {plan.action});
  const SolveResult result = run_solver(settings, plan, links, x, b);

  const int status = report_solve(settings, plan, links, result, report);
  if (plan.batch < plan.options.rhs) {
    report.json()["batch"] = plan.batch;
    report.print("sources together", concat(plan.batch));
  }
  if (benchmark) {
    report.json()["bandwidth_gb_s"] = bandwidth / 1e9;
    report.print("copy bandwidth", fixed(bandwidth / 1e9, 1) + " GB/s");
  }
  const auto write = [&](const std::string& path) {
    settings.task.several() > 0 ? write_fermions(x, path) : write_fermion(x[0], path);
  };
  if (result.converged || settings.keep_unconverged) {
    report.write_out(write);
  } else if (std::ranges::any_of(result.sources, &SourceResult::converged)) {
    // Those that did converge are kept, under a name that no script takes for the whole result.
    report.write_out(write, ".partial");
  }
  return status;
}

}  // namespace kdslash::app
