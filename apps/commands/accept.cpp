// kdslash accept: placement, verify, the links and a burn-in of the weak suite, with one verdict.
#include "judge/figures.hpp"

namespace kdslash::app {
namespace {

void check_before_suite(const Settings& settings, const Extents& grid, Report& report) {
  // Each step is the command that a user would type, on the suite's grid.
  const auto step = [&](const std::string& command) {
    report.print(concat("\n== kdslash ", command, '\n'));
    return settings_of(
        concat(command, " --grid ", to_string(grid), " --transport ", name(settings.transports.front())));
  };
  Json& json = report.json();
  json.update({{"passed", false}, {"complete", false}, {"verify", Json::object()}});
  info(settings, report);
  check_operators(step(accepts_verify), report);
  // The keys of verify make room for those of the suite.
  for (const char* key : {"gauge", "results", "verified"}) {
    json.at("verify")[key] = json.at(key);
    json.erase(key);
  }
  Figures().of_verify(json["verify"]);
  json["complete"] = false;
  if (ranks_in() > 1)
    time_links(step(settings.local_lattice ? "comms --links --bytes 32,262144" : "comms --links"), report);
  report.print(concat("\n== kdslash bench --suite weak --duration ", *settings.duration, '\n'));
}

}  // namespace

int accept(const Settings& settings, Report& report) {
  if (!settings.in.empty()) return compare(settings, report);
  return run_benchmark(settings, report, [&](const Extents& grid) { check_before_suite(settings, grid, report); });
}

}  // namespace kdslash::app
