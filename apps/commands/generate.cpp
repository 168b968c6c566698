// kdslash generate: links of the Wilson gauge action.
#include "cli/links.hpp"
#include "cli/progress.hpp"
#include "io/file_name.hpp"
#include "io/json_file.hpp"

namespace kdslash::app {
namespace {

// Links without a record start their chain at 0, so their own file's name may come up again.
void refuse_replacing_start(const Settings& settings, const GaugeField& start) {
  if (settings.ensemble.save_every == 0 || !settings.gauge_is_file()) return;
  const std::int64_t first = start.chain().value_or(ChainRecord()).update + 1;
  const std::filesystem::path path = settings.gauge;
  for (const std::filesystem::path& digits : {path.extension(), path.stem().extension()}) {
    const auto number = number_in<std::int64_t>(digits.string().erase(0, 1));
    if (number >= first && same_file(path, io::numbered(settings.out, *number)))
      throw Error(concat("--save-every would replace '", settings.gauge, "'; give --out another name"));
  }
}

// A run that is taken up again finds the plaquettes of its first part in the JSON that it is about to replace.
nlohmann::json earlier_part(const std::string& path) try {
  return rank_in() == 0 && std::filesystem::is_regular_file(path) ? read_json(path) : nlohmann::json();
} catch (const std::exception&) {
  return {};
}

// Those up to that of update `last`, if they are of the chain that `now` describes.
std::vector<double> earlier_plaquettes(const nlohmann::json& earlier, const nlohmann::json& now,
                                       std::int64_t last) try {
  for (const char* path : {"/beta", "/seed", "/lattice", "/gauge/source"}) {
    if (const nlohmann::json::json_pointer key(path); earlier.at(key) != now.at(key)) return {};
  }
  auto all = earlier.at("plaquettes").get<std::vector<double>>();
  const std::int64_t count = last + 1 - earlier.at("first_update").get<std::int64_t>();
  if (count < 0 || count > std::ssize(all)) return {};
  all.resize(count);
  return all;
} catch (const nlohmann::json::exception&) {
  return {};
}

void record_run(const ChainRun& run, const nlohmann::json& earlier, const GaugeField& gauge, Json& json) {
  json.update({{"beta", run.reached.beta}, {"seed", run.reached.seed}});
  std::vector<double> plaquettes = earlier_plaquettes(earlier, json, run.reached.update - std::ssize(run.plaquettes));
  plaquettes.insert(plaquettes.end(), run.plaquettes.begin(), run.plaquettes.end());
  json.update({{"complete", run.reached.update == run.reached.goal},
               {"first_update", run.reached.update + 1 - std::ssize(plaquettes)},
               {"last_update", run.reached.update},
               {"plaquette", run.plaquettes.empty() ? measure(gauge).plaquette : run.plaquettes.back()},
               {"plaquettes", plaquettes},
               {"update_ms", 1e3 * run.update_seconds / static_cast<double>(run.plaquettes.size())}});
}

void print_run(const ChainRun& run, Report& report) {
  const ChainRecord& chain = run.reached;
  report.print("chain", concat("beta ", chain.beta, ", seed ", chain.seed, ", update ", chain.update));
  report.print("last plaquette", fixed(report.json().at("plaquette"), 12));
  report.print("time of an update", fixed(report.json().at("update_ms"), 2) + " ms");
}

}  // namespace

int generate(const Settings& settings, Report& report) {
  Ensemble files = settings.ensemble;
  files.out = settings.out;
  files.format = output_format(settings).value_or(files.format);
  check_unused_options(settings, {});
  const Geometry geometry = choose_geometry(settings, {}, benchmark_extents());
  require_memory(MPI_COMM_WORLD, gauge_memory(geometry), "a gauge field of " + to_string(geometry.global));
  Settings start = settings;
  start.chain.updates = HeatBath().updates;  // --updates counts those after any that --gauge quenched makes
  const Links links(start, make_lattice(settings, geometry), {});
  GaugeField gauge = links.gauge();
  refuse_replacing_start(settings, gauge);
  const std::uint64_t seed = gauge.chain() && !settings.has("--seed") ? gauge.chain()->seed : settings.seed;
  links.describe_to(report);
  report.print("lattice", to_text(geometry));
  report.json().update({{"updates", settings.chain.updates}, {"lattice", geometry.global}, {"grid", geometry.grid}});

  const nlohmann::json earlier = earlier_part(settings.json);
  const SignalDelay delay;
  ProgressLine progress("generating links");
  const auto updated = [&](const ChainRun& run) {
    progress.show(concat("update ", run.reached.update, ", plaquette ", fixed(run.plaquettes.back(), 6)));
  };
  const auto saving = [&](const ChainRun& run) {
    record_run(run, earlier, gauge, report.json());
    if (run.reached.update == run.reached.goal) print_run(run, report);
    report.save();
  };
  const ChainRun run = generate_ensemble(gauge, settings.chain, seed, files, {updated, saving});
  const bool finished = run.reached.update == run.reached.goal;
  if (!finished) print_run(run, report);
  if (!settings.out.empty()) report.print("written", concat(settings.out, " (", name(files.format), ")"));
  if (!finished)
    report.fail(concat("a signal ended the run after update ", run.reached.update, " of ", run.reached.goal,
                       settings.out.empty() ? "" : "; the same command finishes it"));
  // The signal takes effect when `delay` ends.
  if (SignalDelay::any_came(MPI_COMM_WORLD)) report.finish();
  return 0;
}

}  // namespace kdslash::app
