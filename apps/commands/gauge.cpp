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
  if (const auto format = format_of_name(settings.out)) return format;
  throw Error(concat("--out '", settings.out,
                     "': the extension names no format that can be written; add --format nersc, ildg or npy"));
}

GaugeFile chosen_links(const Settings& settings, const Lattice& lattice) {
  if (settings.gauge_is_file()) return read_links(settings, lattice, "gauge", settings.gauge);
  if (all_reduce(MPI_COMM_WORLD, std::filesystem::is_regular_file(settings.given.at("FILE")) ? 1 : 0, MPI_MAX) > 0) {
    throw Error(concat("'", settings.gauge, "' is a built-in field and a file here too; for the file write ./",
                       settings.given.at("FILE"), ", and for the field move the file"));
  }
  const GaugeField links = built_in_links(settings, lattice);
  return {.gauge = links, .format = {}, .has_checksum = false, .observables = measure(links)};
}

void report_file(const Settings& settings, const GaugeFile& file, const Geometry& geometry, Report& report) {
  const GaugeObservables& measured = file.observables;
  const std::string format = settings.gauge_is_file() ? std::string(name(file.format)) : settings.gauge;
  const std::string checksum = file.has_checksum ? "ok" : "absent";
  Json& json = report.json();
  json["format"] = format;
  json["lattice"] = geometry.global;
  json["grid"] = geometry.grid;
  json["checksum"] = checksum;
  json["plaquette"] = measured.plaquette;
  json["plane_plaquettes"] = measured.plane_plaquettes;
  json["link_trace"] = measured.link_trace;
  json["unitarity_error"] = measured.unitarity_error;
  json["determinant_error"] = measured.determinant_error;
  json["antiperiodic_sign"] = measured.antiperiodic_sign;
  report.print("format", format);
  report.print("lattice", to_text(geometry));
  report.print("checksum", checksum);
  report.print("plaquette", fixed(measured.plaquette, 12));
  const std::array planes = {"xy", "xz", "xt", "yz", "yt", "zt"};
  for (std::size_t i = 0; i < planes.size(); ++i) {
    report.print(concat("  ", planes[i]), fixed(measured.plane_plaquettes[i], 12));
  }
  report.print("link trace", fixed(measured.link_trace, 12));
  report.print("unitarity error", scientific(measured.unitarity_error));
  report.print("determinant error", scientific(measured.determinant_error));
  if (measured.antiperiodic_sign) report.print("antiperiodic sign", "in the links; operators apply it once");
}

}  // namespace

int gauge(const Settings& settings, Report& report) {
  const std::optional<GaugeFormat> format = output_format(settings);
  check_stout(settings.stout);
  check_unused_options(settings, {});
  const Geometry geometry = choose_geometry(settings, {}, benchmark_extents());
  require_memory(MPI_COMM_WORLD, gauge_memory(geometry, 1 + std::min(settings.stout.steps, 2)),
                 "a gauge field of " + to_string(geometry.global));
  GaugeFile file = chosen_links(settings, make_lattice(settings, geometry));
  if (settings.stout.steps > 0) {
    Json smearing = describe_smearing(settings.stout);
    smearing["unsmeared_plaquette"] = file.observables.plaquette;
    report.json().update(smearing);
    report.print("smearing", to_text(smearing));
    file.gauge = stout_smeared(file.gauge, settings.stout);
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
