// kdslash generate: links of the Wilson gauge action.
#include "cli/choices.hpp"
#include "cli/links.hpp"
#include "cli/progress.hpp"
#include "kdslash/runtime.hpp"

namespace kdslash::app {

int generate(const Settings& settings, Report& report) {
  const std::optional<GaugeFormat> format = output_format(settings);
  check_unused_options(settings, {});
  const Geometry geometry = choose_geometry(settings, {}, benchmark_extents());
  require_memory(MPI_COMM_WORLD, gauge_memory(geometry), "a gauge field of " + to_string(geometry.global));
  Settings start = settings;
  start.chain.updates = HeatBath().updates;  // --updates counts those after any that --gauge quenched makes
  const Links links(start, make_lattice(settings, geometry), {});
  links.describe_to(report);

  GaugeField gauge = links.gauge();
  std::vector<double> plaquettes;
  double measuring = 0;
  const double seconds = seconds_of([&] {
    ProgressLine progress("generating links");
    kdslash::generate(gauge, settings.chain, settings.seed, [&](int updates) {
      measuring += seconds_of([&] { plaquettes.push_back(measure(gauge).plaquette); });
      progress.show(concat("update ", updates, ", plaquette ", fixed(plaquettes.back(), 6)));
    });
  });
  const double each = (seconds - measuring) / settings.chain.updates;

  report.json().update(describe_options(settings.chain));
  report.json().update({{"seed", settings.seed},
                        {"lattice", geometry.global},
                        {"grid", geometry.grid},
                        {"plaquette", plaquettes.back()},
                        {"plaquettes", plaquettes},
                        {"update_ms", 1e3 * each}});
  report.print("lattice", to_text(geometry));
  report.print("chain", concat(to_text(describe_options(settings.chain)), ", seed ", settings.seed));
  report.print("last plaquette", fixed(plaquettes.back(), 12));
  report.print("time of an update", fixed(1e3 * each, 2) + " ms");
  if (format) write_links(settings, gauge, *format, report);
  return 0;
}

}  // namespace kdslash::app
