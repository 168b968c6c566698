// kdslash eigen: the lowest modes.
#include "cli/links.hpp"
#include "cli/progress.hpp"
#include "eigen/search.hpp"
#include "saved/vector_file.hpp"

namespace kdslash::app {
namespace {

Modes find_modes(const Settings& settings, const Links& links, const Action& action, const OperatorOptions& options) {
  ProgressLine progress("finding modes");
  EigenOptions eigen = settings.eigen;
  eigen.progress = progress.residuals();
  return lowest_modes(links.gauge(), links.attach(action), eigen, settings.forms.front(), options);
}

int report_modes(const Settings& settings, const Modes& modes, Report& report) {
  const double worst = std::ranges::max(modes.residuals);
  report.json().update({{"iterations", modes.iterations}, {"residual", worst}, {"time_s", modes.seconds}});
  report.record("converged", modes.converged, modes.converged ? "yes" : "no");
  report.record("applications", modes.applications,
                concat(modes.applications, ", and at most ", modes.iterations, " to one vector"));
  report.print("time", fixed(modes.seconds, 4) + " s");
  if (!modes.converged) {
    report.json()["failure"] = modes.failure;
    return report.fail(concat("the modes did not converge: ", modes.failure, " (worst residual ", scientific(worst, 2),
                              ", --tolerance ", settings.eigen.tolerance, ")"));
  }
  report.json().update({{"eigenvalues", modes.eigenvalues}, {"residuals", modes.residuals}});
  const Table table({{"mode", 5}, {"eigenvalue", 19}, {"residual", 9}});
  report.print();
  report.print(table.header());
  for (std::size_t i = 0; i < modes.eigenvalues.size(); ++i)
    report.print(table.row({concat(i), scientific(modes.eigenvalues[i], 12), scientific(modes.residuals[i], 1)}));
  return 0;
}

}  // namespace

int eigen(const Settings& settings, Report& report) {
  if (settings.dagger) throw Error("--dagger: the adjoint has the same eigenvalues; leave --dagger out");
  const Form form = settings.forms.front();
  if (form != Form::Schur && settings.has("--save-setup"))
    throw Error("--save-setup is for modes of --form schur, which are those that a solver deflates");
  const Action action = usable_actions(settings).front();
  const Geometry geometry = choose_geometry(settings, {action}, {8, 8, 8, 8});
  OperatorOptions options = operator_options(settings, action);
  options.rhs = settings.options.rhs;
  check_modes(geometry, action, settings.eigen, form, options);
  const auto memory = [&](int count) {
    return links_and_fields_memory(settings, geometry, action, options) +
           modes_memory(geometry, action, count, form, options);
  };
  if (!settings.dry_run) require_room_for_modes(MPI_COMM_WORLD, "count", settings.eigen.count, memory);

  report_case(settings, action, options, geometry, concat(name(action), ' ', name(form)), report);
  report.json().update(describe_options(settings.eigen));
  report.json().update({{"form", name(form)}, {"memory_bytes", memory(settings.eigen.count)}});
  if (settings.dry_run) {
    report.print("memory a rank", format_bytes(memory(settings.eigen.count)));
    return 0;
  }
  const FieldShape shape = field_shape(action);
  report.reserve_out(volume(geometry.global) * settings.eigen.count * shape.slices * shape.numbers_per_slice());
  const std::filesystem::path& kept = settings.solver.save_setup;
  if (!kept.empty()) check_room_for_setup(MPI_COMM_WORLD, kept, geometry.global, shape, settings.eigen.count);
  options.tuner = make_tuner(settings);
  const Links links(settings, make_lattice(settings, geometry), {action});
  links.describe_to(report);
  const Modes modes = find_modes(settings, links, action, options);
  report_transports(links.gauge().lattice(), report);
  const int status = report_modes(settings, modes, report);
  if (status == 0) report.write_out([&](const std::string& path) { write_fermions(modes.vectors, path); });
  if (status == 0 && !kept.empty()) {
    report.save();
    save_setup(modes, kept);
    report.print("written", kept);
  }
  return status;
}

}  // namespace kdslash::app
