// kdslash pion: the pion correlator.
#include "solving/solver_plan.hpp"

namespace kdslash::app {
namespace {

std::vector<PionResult> correlate(const Settings& settings, const SolverPlan& plan, const Links& links) {
  ProgressLine progress("solving");
  PionOptions pion = settings.pion;
  pion.keep_propagator = !settings.out.empty();
  return pion_correlators(links.gauge(), links.attach(plan.action), pion, plan.options, with_progress(plan, progress));
}

// A column for each mass.
void print_correlators(const Settings& settings, const std::vector<PionResult>& results, int slices,
                       const Report& report) {
  const std::string axis(1, axis_letters[settings.pion.axis]);
  std::vector<Table::Column> columns = {{axis, 4}};
  for (const double mass : settings.pion.masses) columns.push_back({concat("C(", axis, "), mass ", mass), 19});
  if (settings.pion.masses.empty()) columns.push_back({"C(" + axis + ")", 19});
  columns.push_back({"", -1});
  const Table table(columns);
  report.print();
  report.print(table.header());
  for (int n = 0; n < slices; ++n) {
    std::vector<std::string> cells = {concat(n)};
    bool unresolved = false;
    for (const PionResult& result : results) {
      cells.push_back(result.solves.converged ? scientific(result.correlator[n], 12) : "failed");
      unresolved = unresolved || std::ranges::count(result.unresolved_slices, n) > 0;
    }
    cells.emplace_back(unresolved ? "unresolved" : "");
    report.print(table.row(cells));
  }
}

}  // namespace

int pion(const Settings& settings, Report& report) {
  if (!settings.pion.masses.empty() && !settings.out.empty())
    throw Error("--out takes the propagator of one mass; give --mass in place of --masses");
  const SolverPlan plan = plan_solver(settings);
  check_source(plan.geometry.global, settings.pion.source);
  const std::int64_t components = field_shape(plan.action).numbers_per_slice();
  report.reserve_out(volume(plan.geometry.global) * components * components);
  const Links links(settings, make_lattice(settings, plan.geometry), {plan.action});
  const std::vector<PionResult> results = correlate(settings, plan, links);

  SolveResult solves;
  std::set<int> unresolved;
  for (const PionResult& result : results) {
    accumulate(solves, result.solves);
    unresolved.insert(result.unresolved_slices.begin(), result.unresolved_slices.end());
  }
  const int status = report_solve(settings, plan, links, solves, report);
  report.json()["axis"] = std::string(1, axis_letters[settings.pion.axis]);
  Json source = describe_options(settings.pion.source);
  for (const char* key : {"source_weight", "source_steps"}) {
    if (settings.pion.source.kind != SourceKind::Shell) source.erase(key);
  }
  report.json().update(source);
  report.print("quark", to_text(source));
  if (std::ranges::all_of(results, [](const PionResult& result) { return result.correlator.empty(); })) return status;
  if (settings.pion.masses.empty()) report.json()["correlator"] = results.front().correlator;
  for (std::size_t j = 0; j < settings.pion.masses.size(); ++j)
    report.json()["correlators"].push_back(results[j].solves.converged ? Json(results[j].correlator) : Json());
  report.json()["unresolved_slices"] = unresolved;
  print_correlators(settings, results, plan.geometry.global.at(settings.pion.axis), report);
  report.write_out([&](const std::string& path) { write_fermions(results.front().propagator, path); });
  return status;
}

}  // namespace kdslash::app
