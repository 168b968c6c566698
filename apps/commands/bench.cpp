// kdslash bench: times operators, and checks what it times.
#include "bench/burn_in.hpp"
#include "bench/runner.hpp"
#include "bench/summary.hpp"
#include "cli/verdicts.hpp"
#include "operators/cost.hpp"

namespace kdslash::app {
namespace {

std::string operator_label(const Case& item) {
  if (!item.label.empty()) return item.label;
  if (fifth_extent(item.action) > 1) return concat(name(item.action), " Ls ", fifth_extent(item.action));
  return concat(name(item.action), item.options.rhs > 1 ? concat(" rhs ", item.options.rhs) : "");
}

std::vector<std::string> case_cells(const Case& item) {
  return {operator_label(item), form_name(item), std::string(name(item.options.precision)),
          concat(static_cast<int>(item.options.reconstruct)), to_string(item.geometry.global)};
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
  Json entry = describe_case(settings, item.action, item.options, item.geometry);
  entry["form"] = form_name(item);
  entry["dagger"] = settings.dagger;
  entry["partition"] = partitioned_axes(item.geometry);
  entry["transport"] = name(item.transport);
  const HaloTraffic halo = halo_traffic(item.geometry, item.action, item.form, item.options);
  entry["face_bytes"] = halo.face_bytes;
  entry["exchanges"] = forms * halo.exchanges;
  entry["flops_per_site"] = forms * work.flops_per_site;
  entry["flops"] = forms * work.flops;
  entry["bytes"] = forms * work.bytes;
  entry["memory_bytes"] = memory_bytes(settings, item);
  if (item.timed != Timed::Operator) entry.update(plan_solver_case(item).keys);
  return entry;
}

void add_ranks(Json& entry, const Measurement& measured, const std::vector<RankInfo>& ranks) {
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    Json own = {{"rank", rank},
                {"host", ranks[rank].host},
                {"device", ranks[rank].device},
                {"time_us", 1e6 * measured.rank_seconds[rank]}};
    if (!ranks[rank].device_id.empty()) own["device_id"] = ranks[rank].device_id;
    if (!measured.rank_sensors[rank].is_null()) own["gpu"] = measured.rank_sensors[rank];
    entry["ranks"].push_back(own);
  }
  entry["slow_ranks"] = slow_ranks(measured.rank_seconds);
}

void add_measurement(Json& entry, const Measurement& measured, double bandwidth) {
  if (measured.solve) {
    entry["iterations"] = measured.solve->iterations;
    entry["bytes"] = measured.solve->bytes / std::max(measured.solve->iterations, 1);
  }
  if (entry.contains("case")) {
    entry.update({{"bytes", measured.solve->bytes},
                  {"flops", measured.solve->flops},
                  {"time_s", measured.timing.median},
                  {"sloppy", name(measured.solve->sloppy)},
                  {"raised_precision", measured.solve->raised_precision}});
  }
  const double seconds = measured.timing.median;
  const double bytes_per_second = entry.at("bytes").get<double>() / seconds;
  entry.update(describe_timing(measured.timing));
  entry["calls_per_batch"] = measured.calls;
  entry["gflops"] = entry.at("flops").get<double>() / seconds / 1e9;
  entry["gb_s"] = bytes_per_second / 1e9;
  entry["roofline_fraction"] = bytes_per_second / bandwidth;
  entry.update(describe_verdict(measured.verdict));
  entry["transports"] = measured.transports;
  entry["transports_used"] = measured.transports_used;
  if (!measured.phases) return;
  const auto [pack, exchange, interior, exterior] = *measured.phases;
  entry["phases_us"] = {
      {"pack", 1e6 * pack}, {"exchange", 1e6 * exchange}, {"interior", 1e6 * interior}, {"exterior", 1e6 * exterior}};
}

void print_result(const Report& report, const Table& table, const Case& item, const Json& entry) {
  const auto number = [&](const char* key) { return entry.at(key).get<double>(); };
  auto cells = case_cells(item);
  cells.insert(cells.end(),
               {fixed(number("time_us"), 1), scatter_text(number("scatter"), entry.at("noisy")),
                fixed(number("gflops"), 1), fixed(number("gb_s"), 1), fixed(100 * number("roofline_fraction"), 0) + "%",
                scientific(number("error")), entry.at("verified").get<bool>() ? "PASS" : "FAIL"});
  if (entry.contains("baseline_ratio"))
    cells.insert(cells.end(), {fixed(number("baseline_time_us"), 1), times(number("baseline_ratio"))});
  report.print(table.row(cells));
  for (const std::string& line : remarks(entry)) report.print(line);
  if (entry.contains("case"))
    report.print(concat("  ", entry.at("iterations").dump(), " iterations in ", text_of(entry.at("sloppy")),
                        entry.at("raised_precision") ? ", then double" : "", " precision"));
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

int list_cases(const Settings& settings, const std::vector<Case>& cases, Report& report) {
  const Table table = case_table(cases, {{"grid", -11}, {"memory/rank", 1}});
  report.print(table.header());
  for (const Case& item : cases) {
    report.json()["results"].push_back(describe_plan(settings, item));
    auto cells = case_cells(item);
    cells.insert(cells.end(), {to_string(item.geometry.grid), format_bytes(memory_bytes(settings, item))});
    report.print(table.row(cells));
  }
  return 0;
}

void check_baseline(const Settings& settings, const Baseline& baseline, const std::vector<Case>& cases) {
  if (const std::string device = device_name(); baseline.device() != device)
    warn(MPI_COMM_WORLD, concat("the baseline's device is '", baseline.device(), "' and this one is '", device,
                                "', so the ratios compare machines as well as codes"));
  if (std::ranges::none_of(cases,
                           [&](const Case& item) { return baseline.like(describe_plan(settings, item)) != nullptr; })) {
    const std::string cause = concat("'", settings.baseline, "' has no case like these, so there are no ratios");
    if (settings.fail_below) throw Error(cause + " for --fail-below");
    warn(MPI_COMM_WORLD, cause);
  }
}

void print_heading(const Settings& settings, double bandwidth, const Report& report) {
  const BuildInfo build = build_info();
  report.print(concat("kdslash ", build.version, " on ", report.ranks().front().device, " (", build.backend, ", ",
                      report.ranks().size(), report.ranks().size() == 1 ? " rank)" : " ranks)"));
  report.print(concat("Gauge field: ", links_label(settings, settings.actions),
                      settings.options.temporal_gauge ? ", in temporal gauge" : "",
                      settings.dagger ? "; operators daggered" : ""));
  report.print(concat("Copy bandwidth: ", fixed(bandwidth / 1e9, 1), " GB/s; this is the roofline"));
  report.print();
}

}  // namespace

int bench(const Settings& settings, Report& report) {
  const std::vector<Case> cases = choose_cases(settings);
  std::optional<Baseline> baseline;
  if (!settings.baseline.empty()) {
    read_stored("--baseline", settings.baseline,
                [&](const auto& stored) { baseline.emplace(stored, settings.per_rank); });
    check_baseline(settings, *baseline, cases);
  }
  if (settings.dry_run) return list_cases(settings, cases, report);
  const Case& largest =
      *std::ranges::max_element(cases, {}, [&](const Case& item) { return memory_bytes(settings, item); });
  require_memory(MPI_COMM_WORLD, memory_bytes(settings, largest),
                 concat(operator_label(largest), " on the lattice ", to_string(largest.geometry.global)));

  const double bandwidth = copy_bandwidth(MPI_COMM_WORLD);
  report.json()["bandwidth_gb_s"] = bandwidth / 1e9;
  std::vector<Table::Column> columns = {{"time/us", 9},  {"scatter", 11}, {"GFLOP/s", 8}, {"GB/s", 7},
                                        {"roofline", 1}, {"error", 7},    {"check", -1}};
  if (baseline) columns.insert(columns.end(), {{"baseline/us", 1}, {"speed", 7}});
  const Table table = case_table(cases, columns);

  Runner runner(settings, cases, report.ranks().at(rank_in()).device_id);
  // The later rounds of a burn-in print only the cases that fail.
  const auto run_round = [&](bool first) {
    report.json()["results"] = Json::array();
    for (const Case& item : cases) {
      const Region region("kdslash::case::" + join(case_cells(item), " "));
      const Measurement measured = runner.run(item);
      Json entry = describe_plan(settings, item);
      add_measurement(entry, measured, bandwidth);
      add_ranks(entry, measured, report.ranks());
      if (baseline) baseline->rate(entry);
      // The table starts only now, so that the links' warnings and refusals do not land inside it.
      if (first && &item == &cases.front()) {
        print_heading(settings, bandwidth, report);
        if (settings.suite == "solvers") runner.links().describe_to(report);
        if (!link_files(settings, settings.actions).empty()) runner.links().record_in(report);
        report.print(table.header());
      }
      if (first || !measured.verdict.passed()) print_result(report, table, item, entry);
      // A later round is saved only when it is whole.
      first ? report.add_result(entry) : report.json()["results"].push_back(entry);
    }
  };
  BurnIn burn_in(settings.duration.value_or(0), report);
  run_round(true);
  if (settings.duration) {
    while (burn_in.add_round()) run_round(false);
    burn_in.conclude();
  }
  report.json()["complete"] = true;
  if (!settings.suite.empty()) report_score(settings.suite, report);
  const int status = baseline ? report_baseline(settings, baseline->device(),
                                                baseline->missing_from(report.json().at("results")), report)
                              : 0;
  return std::max(status, report_checks(report));
}

}  // namespace kdslash::app
