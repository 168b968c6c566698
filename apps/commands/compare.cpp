// kdslash compare: two stored results of bench, or of comms.
#include "bench/network_baseline.hpp"
#include "bench/summary.hpp"

namespace kdslash::app {
namespace {

void report_differences(const Json& old_system, const Json& new_system, Report& report) {
  Json& differences = report.json()["differences"] = Json::object();
  for (const auto& [key, before] : old_system.items()) {
    if (key == "date" || key == "command_line" || new_system.value(key, before) == before) continue;
    if (differences.empty()) report.print("\nThe systems differ in:");
    differences[key] = {{"old", before}, {"new", new_system.at(key)}};
    report.print("  " + key, concat(text_of(before), " -> ", text_of(new_system.at(key))));
  }
}

// What two like cases may still differ in.
Json settings_of(const Json& result) {
  Json all = result.value("parameters", Json::object());
  for (const char* key : {"grid", "transport", "transports"}) {
    if (result.contains(key)) all[key] = result.at(key);
  }
  return all;
}

// A row of the table, and the lines under it.
struct Entry {
  std::vector<std::string> cells;
  std::vector<std::string> lines;
};

Entry entry_of(const Json& result, const Json& old) {
  std::string label = result.at("operator");
  if (result.value("ls", 1) > 1) label += concat(" Ls ", result.at("ls").dump());
  if (result.value("rhs", 1) > 1) label += concat(" rhs ", result.at("rhs").dump());
  label = result.value("case", label);
  std::vector<std::string> lines = remarks(result);
  const Json before = settings_of(old);
  const Json after = settings_of(result);
  // A file from before `noisy` lacks other keys too, which is no difference.
  const bool same_age = old.contains("noisy") == result.contains("noisy");
  Json either = before;
  either.update(after);
  for (const auto& [key, value] : either.items()) {
    const Json from = before.value(key, Json("none"));
    const Json to = after.value(key, Json("none"));
    if (from != to && (same_age || before.contains(key) == after.contains(key)))
      lines.push_back(concat("  ", key, ": ", text_of(from), " -> ", text_of(to)));
  }
  return {.cells = {label, result.at("form"), result.at("precision"), text_of(result.at("reconstruct")),
                    to_string(result.at("lattice").get<Extents>()), result.value("transport", "auto"),
                    fixed(result.at("baseline_time_us"), 1), fixed(result.at("time_us"), 1),
                    times(result.at("baseline_ratio")), result.value("noisy", false) ? "noisy" : ""},
          .lines = lines};
}

void print_entries(const std::vector<Entry>& entries, const Report& report) {
  Table table({{"operator", -1},
               {"form", -1},
               {"precision", -1},
               {"reals", -1},
               {"lattice", -1},
               {"transport", -1},
               {"old/us", 1},
               {"new/us", 1},
               {"speed", 1},
               {"", -1}});
  for (const Entry& entry : entries) table.fit(entry.cells);
  report.print(table.header());
  for (const Entry& entry : entries) {
    report.print(table.row(entry.cells));
    for (const std::string& line : entry.lines) report.print(line);
  }
}

int compare_benches(const Settings& settings, const Baseline& baseline, Report& report) {
  std::vector<Entry> entries;
  Json results = Json::array();
  Json system;
  int failed = 0;
  int unlike = 0;
  std::size_t missing = 0;
  std::vector<std::string> wrong;
  read_stored("NEW", settings.in, [&](const nlohmann::json& document) {
    if (is_of_comms(document)) throw Error("it is a result of comms, and OLD one of bench");
    system = system_of(document);
    if (!system.is_object()) throw Error("its system is not an object");
    for (Json result : document.at("results")) {
      baseline.rate(result);
      if (!result.contains("baseline_ratio")) {
        ++(result.value("verified", true) ? unlike : failed);
        if (!result.value("verified", true)) std::ranges::copy(remarks(result), std::back_inserter(wrong));
        continue;
      }
      entries.push_back(entry_of(result, *baseline.like(result)));
      results.push_back(std::move(result));
    }
    missing = baseline.missing_from(document.at("results"));
  });
  if (results.empty() && failed == 0)
    throw Error(
        concat("'", settings.baseline, "' has no case like those of '", settings.in, "': operator, form, storage, ",
               settings.per_rank
                   ? "and the volume a rank must agree"
                   : "lattice, partitions and number of ranks must agree, or with --per-rank the volume a rank"));
  print_entries(entries, report);
  if (unlike > 0) report.print(concat(unlike, " cases of '", settings.in, "' have no like one, and are left out"));
  for (const std::string& line : wrong) report.print(line);
  report.json()["missing_cases"] = missing;
  report.json()["results"] = std::move(results);
  report.json()["unlike_cases"] = unlike;
  const int status = report_baseline(settings, baseline.device(), missing, report);
  report_differences(baseline.system(), system, report);
  return failed == 0 ? status
                     : report.fail(concat(failed, " cases of '", settings.in, "' disagree with the reference"));
}

// A large machine has thousands of links, of which only those that have lost most are printed.
void print_worst(Json results, const Report& report) {
  constexpr std::size_t most_rows = 40;
  const auto slower = [](const Json& a, const Json& b) { return a.at("baseline_ratio") < b.at("baseline_ratio"); };
  if (results.size() > most_rows) {
    std::sort(results.begin(), results.end(), slower);
    report.print(concat("The ", most_rows, " lowest of ", results.size(), " ratios:"));
    results.erase(results.begin() + most_rows, results.end());
  }
  Table table({{"exchange", -1}, {"old/us", 10}, {"new/us", 10}, {"speed", 7}});
  for (const Json& result : results) table.fit({result.at("label")});
  report.print(table.header());
  for (const Json& result : results) {
    report.print(table.row({result.at("label"), fixed(result.at("baseline_time_us"), 2), fixed(result.at("time_us"), 2),
                            times(result.at("baseline_ratio"))}));
  }
}

int compare_networks(const Settings& settings, const NetworkBaseline& baseline, Report& report) {
  NetworkBaseline::Rated rated;
  Json system;
  read_stored("NEW", settings.in, [&](const nlohmann::json& document) {
    if (!is_of_comms(document)) throw Error("it is a result of bench, and OLD one of comms");
    system = system_of(document);
    rated = baseline.rate(document);
  });
  if (rated.results.empty() && rated.wrong.empty())
    throw Error(concat("'", settings.baseline, "' has no exchange like those of '", settings.in,
                       "': --links, --bytes and, without --per-rank, the number of ranks must agree"));
  print_worst(rated.results, report);
  report.json().update({{"missing_cases", rated.missing}, {"results", rated.results}, {"unlike_cases", rated.unlike}});
  const int status = report_baseline(settings, baseline.system().value("device", ""), rated.missing, report);
  report_differences(baseline.system(), system, report);
  return rated.wrong.empty() ? status : report.fail("wrong data arrived in " + join(rated.wrong, "; "));
}

}  // namespace

int compare(const Settings& settings, Report& report) {
  std::optional<Baseline> of_bench;
  std::optional<NetworkBaseline> of_comms;
  read_stored("OLD", settings.baseline, [&](const nlohmann::json& document) {
    if (is_of_comms(document)) {
      of_comms.emplace(document, settings.per_rank);
    } else {
      of_bench.emplace(document, settings.per_rank);
    }
  });
  return of_bench ? compare_benches(settings, *of_bench, report) : compare_networks(settings, *of_comms, report);
}

}  // namespace kdslash::app
