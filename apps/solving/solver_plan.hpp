// What solve and pion share.
#pragma once

#include "cli/links.hpp"
#include "cli/progress.hpp"
#include "eigen/search.hpp"

namespace kdslash::app {

struct SolverPlan {
  Action action;
  Geometry geometry;
  OperatorOptions options;
  SolverOptions solver;
  double bytes = 0;  // of memory, on each rank
  int batch = 1;     // the sources that are solved together
};

// Refuses options that no solver takes, and a problem that does not fit in memory. Collective.
inline SolverPlan plan_solver(const Settings& settings) {
  const bool is_pion = settings.command == pion;
  if (is_pion && settings.task.form != Form::Full)
    throw Error(concat("--form ", name(settings.task.form), ": pion solves the full form; leave --form out"));
  if (is_pion && settings.dagger) throw Error("--dagger: pion solves with the operator itself; leave --dagger out");
  const Action& action = settings.actions.front();
  const OperatorOptions options = operator_options(settings, action);
  const SolverOptions solver = with_setup(MPI_COMM_WORLD, action, options, settings.solver, settings.task);
  is_pion ? check_pion(action, options, solver, settings.task.masses)
          : check_solver(action, options, solver, settings.task);
  usable_actions(settings);  // for its refusals
  SolverPlan plan = {action, choose_geometry(settings, {action}, benchmark_extents()), options, solver};
  // It changes no result, and deflation does not use it.
  if (solver.deflate > 0) plan.options.temporal_gauge = false;
  check_multigrid(plan.geometry, solver);
  const double field = field_memory(plan.geometry, field_shape(action, plan.options.rhs), Precision::Double);
  const auto memory = [&](int modes) {
    SolverOptions tried = solver;
    tried.deflate = modes;
    OperatorOptions batched = plan.options;
    batched.rhs = plan.batch;
    // A physical map takes what the pion's sources take.
    double bytes =
        is_pion || settings.physical
            ? pion_memory(plan.geometry, action, batched, tried,
                          {.masses = settings.task.masses, .keep_propagator = is_pion && !settings.out.empty()})
            : solver_memory(plan.geometry, action, batched, tried, settings.task);
    bytes += (settings.task.solutions() - 1) * field;
    if (plan.batch < plan.options.rhs) bytes += 2 * field * plan.batch / plan.options.rhs;
    return links_and_fields_memory(settings, plan.geometry, action, plan.options) + bytes;
  };
  const int modes = solver.deflate;
  require_dimension("deflate", modes, dimension_of(plan.geometry, action, Form::Schur));
  plan.batch = plan.options.rhs;
  // Multigrid keeps many fields for each source, so its sources go in equal batches that fit.
  if (solver.method == Method::Multigrid && !settings.dry_run) {
    while (plan.batch > 1 && (plan.options.rhs % plan.batch != 0 || !has_memory(MPI_COMM_WORLD, memory(modes))))
      --plan.batch;
  }
  plan.bytes = memory(modes);
  if (settings.dry_run) return plan;
  if (modes > 0) require_room_for_modes(MPI_COMM_WORLD, "deflate", modes, memory);
  require_memory(MPI_COMM_WORLD, plan.bytes,
                 concat("solving ", name(action), " on the lattice ", to_string(plan.geometry.global)));
  plan.options.tuner = make_tuner(settings);
  return plan;
}

// The solver's options, with the residual shown on `progress`.
inline SolverOptions with_progress(const SolverPlan& plan, ProgressLine& progress) {
  SolverOptions options = plan.solver;
  options.progress = progress.residuals();
  return options;
}

// Tuning and the first launch of each kernel stay out of the time: a first solve is cut short.
inline void warm_up(Solver& solver, const SolverOptions& options, const std::function<SolveResult()>& solve) {
  solver.set_limits(options.tolerance, 2);
  static_cast<void>(solve());
  solver.set_limits(options.tolerance, options.max_iterations);
}

inline Method method_of(const Settings& settings, const SolverPlan& plan) {
  const bool needs_cg = !settings.task.shifts.empty() || plan.solver.deflate > 0;
  return plan.solver.method.value_or(needs_cg ? Method::Cg : default_method(plan.action));
}

inline void report_problem(const Settings& settings, const SolverPlan& plan, Report& report) {
  report_case(
      settings, plan.action, plan.options, plan.geometry,
      concat(name(plan.action), settings.task.form == Form::Schur ? " schur" : "", settings.dagger ? " dagger" : ""),
      report);
  report.json().update(describe_options(plan.solver));
  if (plan.solver.method != Method::Multigrid) {
    const Json unused = describe_options(plan.solver.multigrid);
    for (const auto& [key, value] : unused.items()) report.json().erase(key);
  }
  report.json().update({{"partition", partitioned_axes(plan.geometry)},
                        {"transport", name(settings.lattice_options.transport)},
                        {"memory_bytes", plan.bytes},
                        {"form", name(settings.task.form)},
                        {"dagger", settings.dagger},
                        {"solver", name(method_of(settings, plan))}});
  for (const auto& [key, values] : {std::pair("shifts", settings.task.shifts),
                                    {"masses", settings.task.masses},
                                    {"tolerances", settings.task.tolerances}}) {
    if (!values.empty()) report.record(key, values, Json(values).dump());
  }
}

inline void report_levels(const std::vector<Level>& levels, Report& report) {
  for (int i = 0; i < std::ssize(levels); ++i) {
    const Level& level = levels[i];
    report.json()["levels"].push_back({{"lattice", level.lattice},
                                       {"vectors", level.vectors},
                                       {"ranks", level.ranks},
                                       {"copies", level.copies},
                                       {"memory_bytes", level.bytes}});
    report.print(concat("level ", i),
                 concat(to_string(level.lattice), level.vectors > 0 ? concat(" with ", level.vectors, " vectors") : "",
                        " on ", level.ranks, level.ranks == 1 ? " rank" : " ranks",
                        level.copies > 1 ? concat(" in each of ", level.copies, " copies") : "", ", ",
                        format_bytes(level.bytes), " a rank"));
  }
}

// Adds the problem and the outcome to the report, and returns the exit status.
inline int report_solve(const Settings& settings, const SolverPlan& plan, const Links& links, const SolveResult& result,
                        Report& report) {
  const Method first = result.method == Method::BlockCg ? result.method : method_of(settings, plan);
  const double gb_s = result.seconds > 0 ? result.bytes / result.seconds / 1e9 : 0;
  Json& json = report.json();
  report_problem(settings, plan, report);
  links.describe_to(report);
  report_transports(links.gauge().lattice(), report);
  json["residual"] = result.residual;
  json["time_s"] = result.seconds;
  json["setup_s"] = result.setup_seconds;
  json["gb_s"] = gb_s;
  json["gflops"] = result.seconds > 0 ? result.flops / result.seconds / 1e9 : 0;
  json["sloppy"] = name(plan.solver.sloppy.value_or(result.sloppy));
  json.erase("link_precision");
  if (result.link_precision) json["link_precision"] = name_of_choice(*result.link_precision);
  json["raised_precision"] = result.raised_precision;
  json["changed_method"] = result.changed_method;
  json["solver"] = name(result.method);
  for (const SourceResult& source : result.sources)
    json["sources"].push_back(
        {{"iterations", source.iterations}, {"residual", source.residual}, {"converged", source.converged}});
  report.print("solver",
               concat(name(first), first != result.method ? concat(", then ", name(result.method), ',') : "", " in ",
                      text_of(json["sloppy"]), result.raised_precision ? ", then double" : "", " precision",
                      result.link_precision ? " on quarter links" : "", ", tolerance ", plan.solver.tolerance));
  json.update(describe_vectors(plan.geometry, result.sloppy));
  print_vectors(json, report);
  report_levels(result.levels, report);
  report.record("converged", result.converged, result.converged ? "yes" : "no");
  report.record("iterations", result.iterations, concat(result.iterations));
  report.print("true residual", scientific(result.residual, 2));
  if (result.setup_seconds > 0) report.print("set-up", fixed(result.setup_seconds, 4) + " s");
  report.print("time", fixed(result.seconds, 4) + " s");
  report.print("memory traffic", fixed(gb_s, 1) + " GB/s");
  if (result.converged) return 0;
  json["failure"] = result.failure;
  return report.fail(concat("the solve did not converge: ", result.failure, " (true residual ",
                            scientific(result.residual, 2), ", --tolerance ", plan.solver.tolerance, ")"));
}

}  // namespace kdslash::app
