// kdslash solve: M x = b for a given source, or for a random one as a benchmark.
#include "bench/sensors.hpp"
#include "bench/timing.hpp"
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

// With a new solver, and so a new set-up. It records the solve's all-reduces and its energy.
SolveResult run_solver(const Settings& settings, const SolverPlan& plan, const Links& links,
                       std::vector<FermionField>& x, const FermionField& b, Report& report) {
  ProgressLine progress("solving");
  OperatorOptions batched = plan.options;
  batched.rhs = plan.batch;
  Solver solver(links.gauge(), links.attach(plan.action), batched, with_progress(plan, progress), settings.task);
  const auto run = [&] {
    if (settings.physical) return solver.solve_physical(x[0], b);
    if (settings.task.from_guess) read_fermion(x[0], settings.guess);
    return plan.batch == plan.options.rhs ? solver.solve(x, b, settings.task)
                                          : in_batches(solver, plan.batch, x[0], b, settings.task);
  };
  if (settings.in.empty() || plan.options.tuner) warm_up(solver, plan.solver, run);
  const Sensors sensors(report.ranks());
  SolveResult result;
  report.json()["reductions"] = reductions_of([&] { result = run(); });
  // A benchmark that is large enough to matter is repeated until its energy shows, unless that changes its method.
  bool alike = true;
  const auto run_again = [&] { alike = run().method == result.method && alike; };
  const bool repeats = settings.in.empty() && settings.out.empty() && slowest(result.seconds) > 0.02;
  const auto energy = sensors.energy(1, repeats ? run_again : std::function<void()>());
  if (energy && alike) report.json()["energy_j"] = *energy;
  return result;
}

// The median of several set-ups and solves becomes the result's, and their range joins the report.
void take_medians(SolveResult& result, const std::vector<SolveResult>& all, Report& report) {
  const Timing solves = summarise(mapped(all, [](const SolveResult& one) { return slowest(one.seconds); }));
  const Timing setups = summarise(mapped(all, [](const SolveResult& one) { return slowest(one.setup_seconds); }));
  result.seconds = solves.median;
  result.setup_seconds = setups.median;
  report.json().update({{"time_s_min", solves.least},
                        {"time_s_max", solves.most},
                        {"scatter", solves.scatter},
                        {"noisy", is_noisy(solves.scatter)},
                        {"setup_s_min", setups.least},
                        {"setup_s_max", setups.most}});
}

// What the halo costs an iteration, for the scaling model: the phases of the Schur form, as often as one applies it.
Json describe_halo(const SolverPlan& plan, const Links& links, const SolveResult& result) {
  OperatorOptions options = plan.options;
  options.precision = result.sloppy;
  options.link_precision = result.link_precision;
  if (options.link_precision) options.reconstruct = Reconstruct::Eighteen;
  const Operator dirac = make_operator(links.gauge(), links.attach(plan.action), options);
  FermionField in = dirac.make_field(options.parity), out = dirac.make_field(options.parity);
  fill_random(in, 1);
  const double calls =
      result.flops / result.iterations / cost(plan.geometry.global, plan.action, Form::Schur, options).flops;
  const HaloTraffic halo = halo_traffic(plan.geometry, plan.action, Form::Schur, options);
  const Json phases = phases_us([&] { return dirac.time_phases(out, in, Form::Schur, Dagger::No); }, 7, calls);
  return {{"face_bytes", halo.face_bytes}, {"exchanges", calls * halo.exchanges}, {"phases_us", phases}};
}

}  // namespace

int solve(const Settings& settings, Report& report) {
  refuse_mixtures(settings);
  const SolverPlan plan = plan_solver(settings);
  if (settings.dry_run) {
    report_problem(settings, plan, report);
    if (plan.solver.method == Method::Multigrid)
      report_levels(multigrid_levels(plan.geometry, plan.solver.multigrid), report);
    report.print("memory a rank", format_bytes(plan.bytes));
    return 0;
  }
  const bool benchmark = settings.in.empty();
  const double bandwidth = benchmark || settings.copy_gb_s ? roofline_gb_s(settings) : 0;
  const Lattice lattice = make_lattice(settings, plan.geometry);
  const FieldShape shape = settings.physical ? FieldShape() : field_shape(plan.action, plan.options.rhs);
  report.reserve_out(lattice.global_volume() * settings.task.solutions() * shape.slices * shape.numbers_per_slice());
  FermionField b(lattice, shape, Precision::Double);
  std::vector<FermionField> x;
  while (std::ssize(x) < settings.task.solutions()) x.emplace_back(lattice, shape, Precision::Double);
  benchmark ? fill_random(b, source_seed(settings)) : read_fermion(b, settings.in);
  const Links links(settings, lattice, {plan.action});
  std::vector<SolveResult> all = {run_solver(settings, plan, links, x, b, report)};
  while (std::ssize(all) < settings.solves && all.back().converged)
    all.push_back(run_solver(settings, plan, links, x, b, report));
  SolveResult result = all.back();
  take_medians(result, all, report);

  const int status = report_solve(settings, plan, links, result, report);
  if (all.size() > 1) report.print("scatter", scatter_text(report.json()["scatter"], report.json()["noisy"]));
  if (report.json().contains("energy_j")) report.print("energy", fixed(report.json()["energy_j"], 1) + " J");
  // These are the solves of a study.
  if (settings.has("--batches") && status == 0 && result.iterations > 0 && result.levels.empty() &&
      !partitioned_axes(plan.geometry).empty())
    report.json().update(describe_halo(plan, links, result));
  if (plan.batch < plan.options.rhs) {
    report.json()["batch"] = plan.batch;
    report.print("sources together", concat(plan.batch));
  }
  if (bandwidth > 0) {
    report.json()["bandwidth_gb_s"] = bandwidth;
    report.print("copy bandwidth", bandwidth_text(settings, bandwidth));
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
