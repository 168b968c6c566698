// How bench, comms and verify record their checks and times.
#pragma once

#include "bench/diagnosis.hpp"
#include "check/expected.hpp"
#include "cli/report.hpp"

namespace kdslash::app {

inline Json describe_verdict(const Verdict& verdict) {
  return {{"error", verdict.error},
          {"tolerance", verdict.tolerance},
          {"verified", verdict.passed()},
          {"sites_checked", verdict.sites_checked},
          {"failed_ranks", verdict.failed_ranks}};
}

inline Json describe_timing(const Timing& timing) {
  return {{"time_us", 1e6 * timing.median},
          {"time_us_min", 1e6 * timing.least},
          {"time_us_max", 1e6 * timing.most},
          {"scatter", timing.scatter},
          {"noisy", timing.noisy()}};
}

// Returns the status that the report's `results` call for, and names the ranks that failed in any of them.
inline int report_checks(Report& report) {
  constexpr std::size_t most_named = 64;
  const Json& results = report.json().at("results");
  int failures = 0;
  std::set<int> ranks;
  for (const Json& result : results) {
    failures += result.at("verified").get<bool>() ? 0 : 1;
    ranks.merge(result.at("failed_ranks").get<std::set<int>>());
  }
  if (failures == 0) return 0;
  std::vector<std::string> names;
  for (const int rank : ranks) {
    if (names.size() < most_named) names.push_back(concat("rank ", rank, " on ", report.ranks().at(rank).host));
  }
  if (ranks.size() > most_named) names.push_back(concat("and ", ranks.size() - most_named, " more"));
  return report.fail(concat(failures, " of ", results.size(), " cases disagree with the reference",
                            names.empty() ? "" : ": " + join(names)));
}

}  // namespace kdslash::app
