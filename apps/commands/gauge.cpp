// kdslash gauge: checks, describes and converts a gauge file.
#include "cli/choices.hpp"
#include "cli/links.hpp"
#include "cli/progress.hpp"
#include "cli/report.hpp"
#include "io/file_name.hpp"

namespace kdslash::app {
namespace {

// Empty if nothing is to be written.
std::optional<GaugeFormat> output_format(const Settings& settings) {
  if (settings.out.empty() && settings.format) throw Error("--format is the format of --out; give --out FILE too");
  if (settings.format) io::check_name(settings.out, name(*settings.format));
  if (settings.out.empty() || settings.format) return settings.format;
  if (const auto format = io::format_of_name(settings.out)) return format;
  throw Error(concat("--out '", settings.out,
                     "': the extension names no format that can be written; add --format nersc, ildg or npy"));
}

GaugeFile chosen_links(const Settings& settings, const Lattice& lattice) {
  if (settings.gauge_is_file()) return read_links(settings, lattice, "gauge", settings.gauge);
  if (all_reduce(MPI_COMM_WORLD, std::filesystem::is_regular_file(settings.given.at("FILE")) ? 1 : 0, MPI_MAX) > 0)
    throw Error(concat("'", settings.gauge, "' is a built-in field and a file here too; for the file write ./",
                       settings.given.at("FILE"), ", and for the field move the file"));
  const GaugeField links = built_in_links(settings, lattice);
  return {.gauge = links, .format = {}, .has_checksum = false, .observables = measure(links)};
}

void report_file(const Settings& settings, const GaugeFile& file, const Geometry& geometry, Report& report) {
  const GaugeObservables& measured = file.observables;
  const std::string format = settings.gauge_is_file() ? std::string(name(file.format)) : settings.gauge;
  const std::string checksum = file.has_checksum ? "ok" : "absent";
  report.json().update(
      {{"format", format}, {"lattice", geometry.global}, {"grid", geometry.grid}, {"checksum", checksum}});
  report.print("format", format);
  report.print("lattice", to_text(geometry));
  report.print("checksum", checksum);
  const auto show = [&](std::string key, double value, std::string (*text)(double, int), int digits) {
    report.json()[key] = value;
    std::ranges::replace(key, '_', ' ');
    report.print(key, text(value, digits));
  };
  show("plaquette", measured.plaquette, fixed, 12);
  report.json()["plane_plaquettes"] = measured.plane_plaquettes;
  for (int i = 0; const char* plane : {"  xy", "  xz", "  xt", "  yz", "  yt", "  zt"})
    report.print(plane, fixed(measured.plane_plaquettes.at(i++), 12));
  show("link_trace", measured.link_trace, fixed, 12);
  show("unitarity_error", measured.unitarity_error, scientific, 1);
  show("determinant_error", measured.determinant_error, scientific, 1);
  report.json()["antiperiodic_sign"] = measured.antiperiodic_sign;
  if (measured.antiperiodic_sign) report.print("antiperiodic sign", "in the links; operators apply it once");
}

}  // namespace

int gauge(const Settings& settings, Report& report) {
  const std::optional<GaugeFormat> format = output_format(settings);
  check_stout(settings.options.stout);
  check_unused_options(settings, {});
  const Geometry geometry = choose_geometry(settings, {}, benchmark_extents());
  require_memory(MPI_COMM_WORLD, gauge_memory(geometry, 1 + std::min(settings.options.stout.steps, 2)),
                 "a gauge field of " + to_string(geometry.global));
  GaugeFile file = chosen_links(settings, make_lattice(settings, geometry));
  if (settings.options.stout.steps > 0) {
    Json smearing = describe_options(settings.options.stout);
    smearing["unsmeared_plaquette"] = file.observables.plaquette;
    report.json().update(smearing);
    report.print("smearing", to_text(smearing));
    file.gauge = stout_smeared(file.gauge, settings.options.stout);
    file.observables = measure(file.gauge);
  }
  report_file(settings, file, geometry, report);
  if (!format) return 0;
  {
    ProgressLine progress("writing links");
    write_gauge(file.gauge, settings.out, *format, progress.percentage());
  }
  report.print("written", concat(settings.out, " (", name(*format), ")"));
  return 0;
}

}  // namespace kdslash::app
