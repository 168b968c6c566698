// What bench concludes from its results: the comparison with a baseline, and the score of the suite.
#pragma once

#include <algorithm>
#include <cmath>

#include "bench/cases.hpp"
#include "bench/diagnosis.hpp"
#include "cli/report.hpp"
#include "cli/values.hpp"
#include "io/json_file.hpp"

namespace kdslash::app {

// Equal for results that are like for like. A key that is absent has the value of a plain run on one rank. With
// `per_rank`, a rank's volume stands for the lattice, its partitions and its number of ranks.
template <class AnyJson>
std::string identity(const AnyJson& result, bool per_rank) {
  const std::string partition = canonical(result.value("partition", ""));
  Geometry geometry = {.grid = result.value("grid", Extents{1, 1, 1, 1})};
  double ranks = 1;
  for (int axis = 0; axis < 4; ++axis) {
    ranks *= geometry.grid[axis];
    geometry.partition[axis] = partition.find(axis_letters[axis]) != std::string::npos;
  }
  const Extents lattice = result.contains("case") ? result.value("lattice", Extents{32, 32, 32, 32})
                                                  : result.at("lattice").template get<Extents>();
  const std::string whole = join({to_string(lattice), partitioned_axes(geometry), fixed(ranks, 0)});
  // A solve of the suite is known by its name. Its iterations depend on the whole lattice.
  if (result.contains("case")) return join({result.at("case").template get<std::string>(), whole});
  const double sites = std::accumulate(lattice.begin(), lattice.end(), 1.0, std::multiplies());
  return join({canonical(result.at("operator").template get<std::string>()),
               canonical(result.at("form").template get<std::string>()),
               canonical(result.at("precision").template get<std::string>()),
               concat(result.at("reconstruct").template get<int>()), concat(result.value("ls", 1)),
               concat(result.value("rhs", 1)), concat(result.value("dagger", false)),
               concat(result.value("temporal_gauge", false)), canonical(result.value("halo_precision", "")),
               per_rank ? fixed(sites / ranks, 0) : whole});
}

// Lines for beneath a result's row: its wrong ranks, its slow ones, and GPUs that were throttled.
inline std::vector<std::string> remarks(const Json& result) {
  std::vector<std::string> lines;
  const Json ranks = result.value("ranks", Json::array());
  const auto slow = result.value("slow_ranks", std::set<int>());
  std::vector<double> seconds;
  std::map<std::string, int> throttled;
  for (const Json& rank : ranks) {
    seconds.push_back(rank.at("time_us").get<double>());
    for (const std::string cause : rank.value("gpu", Json::object()).value("throttling", Json::array()))
      ++throttled[cause];
  }
  const double usual = seconds.empty() ? 0 : median(seconds);
  const auto failed = result.value("failed_ranks", std::set<int>());
  for (const Json& rank : ranks) {
    if (failed.contains(rank.at("rank").get<int>()))
      lines.push_back(concat("  WRONG: rank ", rank.at("rank").dump(), " on ", rank.at("host").get<std::string>()));
    if (!slow.contains(rank.at("rank").get<int>())) continue;
    lines.push_back(concat("  SLOW: rank ", rank.at("rank").dump(), " on ", rank.at("host").get<std::string>(),
                           " takes ", times(rank.at("time_us").get<double>() / usual), " the median rank's time",
                           rank.contains("gpu") ? " (" + to_text(rank.at("gpu")) + ")" : ""));
  }
  for (const auto& [cause, count] : throttled)
    lines.push_back(concat("  throttled by ", cause, ": ", count, " of ", ranks.size(), " GPUs"));
  return lines;
}

// Calls read(document) on a stored result. `option` names the file in a refusal.
inline void read_stored(const std::string& option, const std::string& path,
                        const std::function<void(const nlohmann::json&)>& read) {
  const auto refusal = [&](const std::string& cause) { return Error(concat(option, " '", path, "': ", cause)); };
  try {
    nlohmann::json document = read_json(path);
    if (document.contains("links")) document["results"] = nlohmann::json::array();
    for (nlohmann::json& result : document.at("results")) {
      if (result.contains("time_s") && !result.contains("time_us"))
        result["time_us"] = 1e6 * result["time_s"].get<double>();
      const auto time = result.at("time_us").get<double>();
      if (time <= 0) throw Error(concat("a time_us of ", time, " is not above zero"));
    }
    if (!document.value("complete", true))
      warn(MPI_COMM_WORLD, concat("'", path, "' is the result of a run that did not finish"));
    read(document);
  } catch (const Error& error) {
    throw refusal(error.what());
  } catch (const Json::exception& error) {
    throw refusal(concat("expected JSON with timed results, as bench --json writes it: ", error.what()));
  }
}

// The smallest files name their device alone.
inline Json system_of(const nlohmann::json& document) {
  return document.contains("system") ? Json(document.at("system")) : Json{{"device", document.value("device", "")}};
}

// The times in a file of bench's shape.
class Baseline {
 public:
  Baseline(const nlohmann::json& document, bool per_rank)
      : system_(system_of(document)), device_(system_.value("device", "")), per_rank_(per_rank) {
    for (const nlohmann::json& result : document.at("results")) {
      if (!result.value("verified", true)) continue;
      const std::string key = identity(result, per_rank_);
      if (!places_.emplace(key + result.value("transport", "auto"), cases_.size()).second) continue;
      places_.emplace(key, cases_.size());
      Json& kept = cases_.emplace_back(Json::object());
      for (const auto& [name, value] : result.items()) {
        if (name != "ranks") kept[name] = value;  // which on a large machine is nearly all of the file
      }
    }
  }

  const Json& system() const { return system_; }
  // Empty if the file names none.
  const std::string& device() const { return device_; }

  // How many of its cases are like none of `results`.
  template <class AnyJson>
  std::size_t missing_from(const AnyJson& results) const {
    std::set<const Json*> matched = {nullptr};
    for (const auto& result : results) matched.insert(like(result));
    return cases_.size() + 1 - matched.size();
  }

  // The case that has the identity of an entry of `results`.
  // Of several, it takes the one with the same transport. Null if there is none.
  template <class AnyJson>
  const Json* like(const AnyJson& result) const {
    auto found = places_.find(identity(result, per_rank_) + result.value("transport", "auto"));
    if (found == places_.end()) found = places_.find(identity(result, per_rank_));
    return found == places_.end() ? nullptr : &cases_[found->second];
  }

  // Gives a result its ratio, if it passed its check and a case is like it.
  void rate(Json& result) const {
    const Json* old = like(result);
    result.erase("baseline_time_us");
    result.erase("baseline_ratio");
    if (old == nullptr || !result.value("verified", true)) return;
    result["baseline_time_us"] = old->at("time_us");
    result["baseline_ratio"] = old->at("time_us").get<double>() / result.at("time_us").get<double>();
  }

 private:
  Json system_;
  std::string device_;
  bool per_rank_;
  std::vector<Json> cases_;
  std::map<std::string, std::size_t> places_;
};

// These read the report's `results`, and add to its text and its JSON. A result that failed its check earns nothing.
// This one returns the status that --fail-below calls for.
inline int report_baseline(const Settings& settings, const std::string& device, std::size_t missing, Report& report) {
  std::vector<double> ratios;
  const std::size_t cases = report.json().at("results").size();
  for (const Json& result : report.json().at("results")) {
    if (result.contains("baseline_ratio")) ratios.push_back(result.at("baseline_ratio").get<double>());
  }
  Json& summary = report.json()["baseline"];
  summary["file"] = settings.baseline;
  summary["device"] = device;
  summary["cases"] = ratios.size();
  summary["missing_cases"] = missing;
  if (ratios.empty()) return 0;
  summary["geometric_mean"] = geometric_mean(ratios);
  const auto [least, most] = std::ranges::minmax(ratios);
  report.print();
  report.print(concat("Speed against the baseline: ", times(geometric_mean(ratios)), ", the geometric mean of ",
                      ratios.size(), " of ", cases, " cases (from ", times(least), " to ", times(most), ")"));
  const auto slow =
      std::ranges::count_if(ratios, [&](double ratio) { return ratio < settings.fail_below.value_or(0); });
  const bool incomplete = missing > 0 && settings.fail_below && !settings.allow_missing;
  const std::string lack = concat(missing, " cases of '", settings.baseline, "' are missing from the new run");
  if (incomplete) report.fail(lack + ", so --fail-below cannot judge them; --allow-missing passes without them");
  if (missing > 0 && !incomplete) report.print(lack);
  if (slow > 0)
    report.fail(concat(slow, " of ", ratios.size(), " cases are below --fail-below ", *settings.fail_below,
                       "; the slowest is at ", times(least)));
  return incomplete || slow > 0 ? 1 : 0;
}

inline void report_score(const std::string& suite, Report& report) {
  const bool weak = suite == "weak";
  const bool solvers = suite == "solvers";
  std::vector<double> rates;
  std::map<std::string, std::vector<double>> operator_rates;
  for (const Json& result : report.json().at("results")) {
    if (!result.at("verified").get<bool>()) return;
    // Flops would reward a solver for taking more iterations.
    rates.push_back(solvers ? static_cast<double>(volume(result.at("lattice").get<Extents>())) /
                                  result.at("time_us").get<double>() * 1e3
                            : result.at("gflops").get<double>() / (weak ? ranks_in() : 1));
    operator_rates[result.at("operator").get<std::string>()].push_back(rates.back());
  }
  const bool complete = rates.size() == suite_size(suite);
  Json& summary = report.json()["suite"];
  summary["name"] = suite;
  summary["complete"] = complete;
  summary["score"] = geometric_mean(rates);
  report.print();
  report.print(concat(complete ? "Score: " : "Partial score: ", fixed(geometric_mean(rates), 1),
                      solvers ? " thousand sites solved a second" : " GFLOP/s", weak ? " a rank" : "",
                      ", the geometric mean of ", rates.size(), " of the ", suite, " suite's ", suite_size(suite),
                      " cases"));
  const Table table({{"", -22}, {"", 9}});
  for (const auto& choice : all_actions()) {
    const auto found = operator_rates.find(choice.first);
    if (found == operator_rates.end()) continue;
    summary["operator_scores"][choice.first] = geometric_mean(found->second);
    report.print(table.row({"  " + choice.first, fixed(geometric_mean(found->second), 1)}));
  }
}

}  // namespace kdslash::app
