// kdslash bench: times operators, and checks what it times.
#include "bench/burn_in.hpp"
#include "bench/runner.hpp"
#include "judge/baseline.hpp"
#include "judge/verdict.hpp"

namespace kdslash::app {
namespace {

std::string operator_label(const Case& item) {
  if (!item.label.empty()) return item.label;
  if (fifth_extent(item.action) > 1) return concat(name(item.action), " Ls ", fifth_extent(item.action));
  return concat(name(item.action), item.options.rhs > 1 ? concat(" rhs ", item.options.rhs) : "");
}

std::vector<std::string> case_cells(const Case& item) {
  return {operator_label(item), form_name(item), std::string(name(item.options.precision)), links_text(item.options),
          to_string(item.geometry.global)};
}

// The columns of case_cells, as wide as the cases need, and then others.
Table case_table(const std::vector<Case>& cases, const std::vector<Table::Column>& others) {
  std::vector<Table::Column> columns = {
      {"operator", -1}, {"form", -1}, {"precision", -1}, {"reals", -1}, {"lattice", -1}};
  columns.insert(columns.end(), others.begin(), others.end());
  Table table(columns);
  for (const Case& item : cases) table.fit(case_cells(item));
  return table;
}

Json describe_plan(const Settings& settings, const Case& item) {
  const Cost work = cost(item.geometry.global, item.action, item.form, item.options);
  const int forms = item.forms();
  Json entry = describe_case(settings, item);
  const HaloTraffic halo = halo_traffic(item.geometry, item.action, item.form, item.options);
  entry["face_bytes"] = halo.face_bytes;
  entry["exchanges"] = forms * halo.exchanges;
  entry["flops_per_site"] = forms * work.flops_per_site;
  entry["flops"] = forms * work.flops;
  entry["bytes"] = forms * work.bytes;
  entry.update(
      describe_vectors(item.geometry, item.timed == Timed::Operator ? item.options.precision : Precision::Single));
  if (item.timed != Timed::Operator) entry.update(plan_solver_case(item));
  entry["memory_bytes"] = memory_bytes(settings, item);
  return entry;
}

void print_result(const Report& report, const Table& table, const Case& item, const Json& entry) {
  const auto figure = [&](const char* key) { return number(entry.at(key)); };
  auto cells = case_cells(item);
  cells.insert(cells.end(),
               {fixed(figure("time_us"), 1), scatter_text(figure("scatter"), entry.at("noisy")),
                fixed(figure("gflops"), 1), fixed(figure("gb_s"), 1), fixed(100 * figure("roofline_fraction"), 0) + "%",
                scientific(figure("error")), entry.at("verified").get<bool>() ? "PASS" : "FAIL"});
  if (entry.contains("baseline_ratio"))
    cells.insert(cells.end(), {fixed(figure("baseline_time_us"), 1), times(figure("baseline_ratio"))});
  report.print(table.row(cells));
  for (const std::string& line : remarks(entry)) report.print(line);
  print_vectors(entry, report);
  if (entry.contains("case"))
    report.print(concat("  ", entry.at("iterations").dump(), " iterations in ", text_of(entry.at("sloppy")),
                        entry.at("raised_precision") ? ", then double" : "", " precision"));
  if (entry.contains("energy_j"))
    report.print(concat("  energy ", std::setprecision(3), figure("energy_j"), " J, at ",
                        fixed(1e6 * figure("energy_j") / figure("time_us"), 0), " W"));
  if (!entry.contains("phases_us")) return;
  std::vector<std::string> phases;
  for (const auto& [phase, time] : entry.at("phases_us").items()) phases.push_back(concat(phase, ' ', fixed(time, 1)));
  std::vector<std::string> carried;
  for (int axis = 0; axis < 4; ++axis) {
    if (item.geometry.partitioned(axis))
      carried.push_back(concat(axis_letters[axis], ' ', text_of(entry.at("transports").at(axis))));
  }
  report.print(concat("  grid ", to_string(item.geometry.grid), ", halo along ", join(carried),
                      "; phases in us: ", join(phases)));
}

void print_heading(const Settings& settings, double bandwidth, const Report& report) {
  const BuildInfo build = build_info();
  report.print(concat("kdslash ", build.version, " on ", report.ranks().front().device, " (", build.backend, ", ",
                      report.ranks().size(), report.ranks().size() == 1 ? " rank)" : " ranks)"));
  report.print(concat("Gauge field: ", links_label(settings, settings.actions),
                      settings.options.temporal_gauge ? ", in temporal gauge" : "",
                      settings.dagger ? "; operators daggered" : ""));
  report.print(concat("Copy bandwidth: ", bandwidth_text(settings, bandwidth), "; this is the roofline"));
  report.print();
}

// Refuses one that could not decide a gate.
std::optional<Baseline> read_baseline(const Settings& settings, const std::vector<Case>& cases, const Json& document) {
  if (settings.baseline.empty()) return std::nullopt;
  Baseline baseline(settings);
  if (const Json device = baseline.circumstances().value("device", ""); device != device_name())
    warn(MPI_COMM_WORLD, concat("the baseline's device is '", text_of(device), "' and this one is '", device_name(),
                                "', so the ratios compare machines as well as codes"));
  const auto is_unlike = [&](const Case& item) {
    return baseline.like(describe_case(settings, item), document).empty();
  };
  const std::string cause = std::ranges::all_of(cases, is_unlike) ? baseline.mismatch(document) : "";
  if (settings.gated() && !cause.empty()) throw Error(cause);
  warn(MPI_COMM_WORLD, cause);
  return baseline;
}

void list_cases(const Settings& settings, const std::vector<Case>& cases, Report& report) {
  const Table table = case_table(cases, {{"grid", -11}, {"memory/rank", 1}});
  report.print(table.header());
  for (const Case& item : cases) {
    report.json()["results"].push_back(describe_plan(settings, item));
    auto cells = case_cells(item);
    cells.insert(cells.end(), {to_string(item.geometry.grid), format_bytes(memory_bytes(settings, item))});
    report.print(table.row(cells));
  }
}

// Times and checks them, once or as a burn-in, and adds all but the verdict to the report.
void run_cases(const Settings& settings, const std::vector<Case>& cases, const std::optional<Baseline>& baseline,
               Report& report) {
  Json& json = report.json();
  const double bandwidth = roofline_gb_s(settings);
  json["bandwidth_gb_s"] = bandwidth;
  if (!settings.suite.empty()) json["suite"] = {{"name", settings.suite}, {"version", suite_version}};
  std::vector<Table::Column> columns = {{"time/us", 9},  {"scatter", 11}, {"GFLOP/s", 8}, {"GB/s", 7},
                                        {"roofline", 1}, {"error", 7},    {"check", -1}};
  if (baseline) columns.insert(columns.end(), {{"baseline/us", 1}, {"speed", 7}});
  const Table table = case_table(cases, columns);

  Runner runner(settings, cases, report.ranks());
  const bool names_links = settings.suite == "solvers" || !link_files(settings, settings.actions).empty();
  const auto measure = [&](const Case& item) {
    const Region region("kdslash::case::" + join(case_cells(item), " "));
    Json entry = describe_plan(settings, item);
    entry.update(runner.run(item));
    if (names_links && !json.contains("complete")) runner.links().record_in(report);
    Figures().of_case(entry, json);
    if (baseline) baseline->rate(entry, json);
    if (settings.gated())
      json["timings"].push_back({{"time_us", entry["time_us"]}, {"slow_ranks", entry["slow_ranks"]}});
    return entry;
  };
  // The later rounds of a burn-in print only the cases that fail.
  const auto run_round = [&](bool first) {
    json["results"] = Json::array();
    for (const Case& item : cases) {
      const Json entry = settings.gated() ? settled([&] { return measure(item); }, settings) : measure(item);
      // The table starts only now, so that the links' warnings and refusals do not land inside it.
      if (first && &item == &cases.front()) {
        print_heading(settings, bandwidth, report);
        if (settings.suite == "solvers") runner.links().describe_to(report);
        report.print(table.header());
      }
      if (first || !entry.at("verified")) print_result(report, table, item, entry);
      // A later round is saved only when it is whole.
      first ? report.add_result(entry) : json["results"].push_back(entry);
    }
  };
  const double start = MPI_Wtime();
  run_round(true);
  while (settings.duration && add_round(slowest(MPI_Wtime() - start), *settings.duration, report)) run_round(false);
  json["complete"] = true;
  if (baseline) baseline->summarise(json);
  if (settings.suite.empty()) return;
  Figures().of_suite(json);
  if (!json["suite"].contains("score")) return;
  report.print("\nScores by operator:");
  for (const auto& [action, score] : json["suite"]["operator_scores"].items())
    report.print("  " + action, fixed(score, 1));
}

}  // namespace

int run_benchmark(const Settings& settings, Report& report, const std::function<void(const Extents& grid)>& before) {
  const std::vector<Case> cases = choose_cases(settings);
  const std::optional<Baseline> baseline = read_baseline(settings, cases, report.json());
  if (settings.dry_run) {
    list_cases(settings, cases, report);
    return 0;
  }
  const Case largest = std::ranges::max(cases, {}, [&](const Case& item) { return memory_bytes(settings, item); });
  require_memory(MPI_COMM_WORLD, memory_bytes(settings, largest),
                 concat(operator_label(largest), " on the lattice ", to_string(largest.geometry.global)));
  if (before) before(cases.front().geometry.grid);
  run_cases(settings, cases, baseline, report);
  return report_verdict(report.json(), settings, report);
}

int bench(const Settings& settings, Report& report) { return run_benchmark(settings, report, nullptr); }

}  // namespace kdslash::app
