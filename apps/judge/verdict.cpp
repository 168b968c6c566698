#include "judge/verdict.hpp"

#include <ranges>

namespace kdslash::app {
namespace {

// A run may have 100,000 ranks.
std::vector<std::string> first_of(std::vector<std::string> all, std::size_t most) {
  if (all.size() <= most) return all;
  all[most] = concat("and ", all.size() - most, " more");
  all.resize(most + 1);
  return all;
}

// Under full load a GPU runs into its power cap, as it should.
bool is_fault(const std::string& throttling) { return throttling != "power"; }

// A wrong result or a hot GPU must not get a second chance.
bool is_final(const Json& result) {
  const Throttled throttled = throttled_in(result);
  return result.at("verified") == false || std::ranges::any_of(std::views::keys(throttled), is_fault);
}

// Other work may disturb any one of these. "Again and again" is three of them, and at least one in `share`.
std::size_t often(std::size_t occasions, std::size_t share = 10) {
  return std::max<std::size_t>(3, (occasions + share - 1) / share);
}

// For a ratio that is below a bound: with more digits if rounding would hide that.
std::string times_below(double ratio, double bound) {
  std::string text = times(ratio);
  for (int digits = 3; std::stod(text) >= bound; ++digits) text = fixed(ratio, digits) + "x";
  return text;
}

double mean_time(const Json& round) { return geometric_mean(round.at("time_us")); }

class Judge {
 public:
  Judge(const Json& document, const Settings& settings) : document_(document), settings_(settings) {
    for (const char* path : {"/results/0/ranks", "/ranks"}) {
      for (const Json& rank : at(path)) {
        if (rank.is_object()) hosts_[rank.at("rank")] = text_of(rank.at("host"));
      }
    }
    for (const Json& contradiction : at("/contradictions"))
      reasons.push_back("the file contradicts itself: " + text_of(contradiction));
    check(at("/verify/results"), "cases of verify");
    if (!at("/results/0").contains("hosts")) check(results_, "cases");
    check(at("/links"), "links");
    if (at("/burn_in").contains("first_failure"))
      reasons.push_back(concat("the burn-in ended with a wrong result in round ", at("/burn_in/first_failure/round")));
    if (!reasons.empty()) summary.emplace_back("No score");
    if (reasons.empty() && at("/suite").contains("score")) summary.push_back(score());
    completeness();
    placement();
    noise();
    // A rank's own time is a median already, so of one or two cases, all are enough.
    slow_hosts(results_, "cases", std::min(often(results_.size()), results_.size()));
    slow_hosts(at("/rounds"), "rounds", often(at("/rounds").size()));
    // A disturbance spoils one of a case's three timings, so to reach a third of them it must meet every case.
    if (at("/timings").size() > results_.size()) slow_hosts(at("/timings"), "timings", often(at("/timings").size(), 3));
    if (at("/rounds").size() > 1) slow_rounds(mapped(at("/rounds"), mean_time));
    throttling();
    links();
    baseline();
  }

  std::vector<std::string> reasons, doubts, summary;

 private:
  const Json& at(const std::string& path) const { return find(document_, path); }
  bool accepts() const { return document_.contains("verify") || at("/system/command_line/1") == "accept"; }

  // A finding that `fails` the run is a reason, and any other a doubt.
  void note(bool fails, const std::string& finding) { (fails ? reasons : doubts).push_back(finding); }

  std::string named(const std::set<int>& ranks) const {
    const auto name = [&](int rank) {
      return concat("rank ", rank, hosts_.contains(rank) ? " on " + hosts_.at(rank) : "");
    };
    return join(first_of(mapped(ranks, name), 64));
  }

  void check(const Json& results, const std::string& what) {
    std::vector<std::string> wrong;
    std::set<int> ranks;
    for (const Json& result : results) {
      if (result.value("verified", true)) continue;
      wrong.push_back(label_of(result));
      ranks.merge(result.value("failed_ranks", std::set<int>()));
    }
    if (wrong.empty()) return;
    if (results[0].contains("converged")) {
      reasons.emplace_back("the solve did not converge");
    } else if (results[0].contains("kind") || results[0].contains("hosts")) {
      reasons.push_back("wrong data arrived: " + join(first_of(wrong, 64), "; "));
    } else {
      reasons.push_back(concat(wrong.size(), " of ", results.size(), ' ', what, " disagree with the reference",
                               ranks.empty() ? "" : ": " + named(ranks)));
    }
  }

  void completeness() {
    const bool failed = at("/burn_in").contains("first_failure");
    if (at("/complete") == false || (at("/burn_in/complete") == false && !failed))
      note(gated_, "the run was cut short");
    // Another code's times can be compared, but accept no machine.
    const bool is_foreign = !document_.contains("schema") && !document_.contains("suite");
    const auto unchecked = [](const Json& result) {
      return !result.contains(result.contains("operator") ? "error" : "verified");
    };
    if ((results_.empty() && at("/links").empty()) || std::ranges::any_of(results_, unchecked))
      note(is_foreign ? settings_.command == accept : gated_, "it has cases that were not checked");
    const bool has_links = at("/system/ranks") <= at("/links").size() + 1;
    if (accepts() &&
        (at("/verify/complete") != true || !has_links || at("/rounds").empty() || at("/suite/complete") != true))
      reasons.emplace_back("it lacks a part of accept: verify, the links, the burn-in or a case of the suite");
  }

  void placement() {
    if (at("/system/shared_gpu") == true) note(accepts(), "ranks share a GPU");
    if (at("/system/shared_cores") == true) note(accepts(), "ranks share cores");
    if (const Json& vendor = at("/system/unused_gpu"); !vendor.is_null())
      note(accepts(), concat("the node's ", text_of(vendor), " GPU went unused by this CPU build"));
  }

  void noise() {
    std::vector<std::string> noisy;
    for (const Json& result : results_) {
      if (!result.value("noisy", false)) continue;
      const double scatter = number(find(result, "/scatter"));
      noisy.push_back(label_of(result) + (std::isnan(scatter) ? "" : concat(" (", fixed(100 * scatter, 0), "%)")));
    }
    if (!noisy.empty())
      note(gated_,
           "noisy times, which scatter by over 10% or are of one batch, decide nothing: " + join(first_of(noisy, 9)));
    // Single cases wander too much on shared cores for this to fail a machine.
    const auto growth = mapped(at("/burn_in/drift"), [](const Json& drift) { return 1 + number(drift); });
    if (!growth.empty() && geometric_mean(growth) > 1.1)
      doubts.push_back(
          concat("the times grew by ", fixed(100 * geometric_mean(growth) - 100, 0), "% during the burn-in"));
  }

  // `occasions` are cases, rounds or timings. A rank fails if it is slow in `enough` of them.
  void slow_hosts(const Json& occasions, const std::string& what, std::size_t enough) {
    std::map<std::string, std::set<int>> ranks_of, occasions_of;
    std::map<int, std::size_t> counts;
    for (int i = 0; i < std::ssize(occasions); ++i) {
      for (const int rank : find(occasions[i], "/slow_ranks")) {
        ranks_of[hosts_[rank]].insert(rank);
        occasions_of[hosts_[rank]].insert(i);
        ++counts[rank];
      }
    }
    const auto is_often_slow = [&](int rank) { return counts[rank] >= enough; };
    const auto time = [&](int round) { return mean_time(occasions[round]); };
    for (const auto& [host, slow] : occasions_of) {
      const std::string worst =
          what == "rounds" ? concat(", worst in round ", 1 + std::ranges::max(slow, {}, time)) : "";
      note(gated_ && std::ranges::any_of(ranks_of[host], is_often_slow),
           concat("slow in ", slow.size(), " of ", occasions.size(), ' ', what, worst, ": ", named(ranks_of[host])));
    }
  }

  // The ratios to a baseline are those of the last round, so its time says how long any other may take.
  void slow_rounds(const std::vector<double>& means) {
    const double at_bound = means.back() * number(at("/baseline/geometric_mean")) / bound_;
    const double limit = std::fmin(at_bound, 1.5 * std::ranges::min(means));
    const std::size_t slow = std::ranges::count_if(means, [&](double time) { return !(time <= limit); });
    if (slow > 0)
      note(gated_ && slow >= often(means.size()),
           concat(slow, " of ", means.size(), " rounds ",
                  limit == at_bound ? "are under the baseline's bound" : "took over 1.5x the fastest one's time"));
  }

  void throttling() {
    for (const auto& [cause, ranks] : ever_throttled(document_)) {
      if (is_fault(cause)) note(gated_, concat("throttled by ", cause, ": the GPU of ", named(ranks)));
    }
  }

  void links() {
    if (!document_.contains("links")) return;
    const std::vector<NetworkLink> links = links_in(document_);
    const auto usual = usual_by_kind(links);
    const auto bad_hosts = at("/slow_hosts").get<std::set<std::string>>();
    for (const std::string& host : bad_hosts) note(gated_, "slow links to most other hosts: host " + host);
    for (const int slow : slow_links(links)) {
      const NetworkLink& link = links[slow];
      // The many links of a slow host would hide those that have a fault of their own.
      if (bad_hosts.contains(link.hosts[0]) || bad_hosts.contains(link.hosts[1])) continue;
      note(gated_, concat("a slow link, with ", times(link.gb_s / usual.at(link.kind).gb_s),
                          " the usual bandwidth and ", times(link.latency_us / usual.at(link.kind).latency_us),
                          " the latency: ", label_of(at("/links")[slow])));
    }
    summary.push_back(concat(at("/slow_links").size(), " of ", links.size(), " links are slow"));
    // Where all are slow, none is slow for its kind.
    for (const auto& [place, ratios] : at("/baseline/link_ratios").items()) {
      if (const double ratio = median(ratios); ratio < std::min(link_bound, bound_))
        note(gated_, concat("the links ", place, " have ", times(ratio), " the baseline's bandwidth"));
    }
    if (document_.contains("baseline") && at("/baseline/link_ratios").empty())
      doubts.emplace_back("no link has a like one in the baseline");
  }

  void baseline() {
    if (!document_.contains("baseline")) return;
    const bool stated = at("/baseline").contains("fail_below");
    for (const Json& fault : at("/baseline/faults")) note(gated_, "the baseline itself fails: " + text_of(fault));
    std::vector<double> ratios;
    std::vector<std::string> behind;
    for (const Json& result : results_) {
      if (!result.contains("baseline_ratio")) continue;
      ratios.push_back(result["baseline_ratio"]);
      if (ratios.back() < bound_)
        behind.push_back(concat(label_of(result), " at ", times_below(ratios.back(), bound_)));
    }
    if (ratios.empty()) return note(gated_, "no case has a ratio to the baseline");
    const double mean = geometric_mean(ratios);
    const auto [least, most] = std::ranges::minmax(ratios);
    summary.push_back(concat("Speed against the baseline: ", times(mean), ", the geometric mean of ", ratios.size(),
                             " of ", results_.size(), " cases (from ", times(least), " to ", times(most), ")"));
    if (mean < bound_)
      note(gated_, concat("the speed is ", times_below(mean, bound_), " the baseline's, under the bound of ",
                          std::setprecision(15), bound_));
    if (!behind.empty())
      note(gated_ && stated, concat(behind.size(), " of ", ratios.size(), " cases are below ", std::setprecision(15),
                                    bound_, " of the baseline's speed: ", join(first_of(behind, 9))));
    const bool strict = gated_ && at("/baseline/allow_missing") != true, needed = stated && strict;
    // A suite is judged as a whole.
    if (const auto unrated = results_.size() - ratios.size(); unrated > 0)
      note(strict && document_.contains("suite"),
           concat(unrated, " of ", results_.size(), " cases have no ratio to the baseline"));
    if (const Json& missing = at("/baseline/missing_cases"); missing > 0)
      note(needed, concat(missing, " cases of '", text_of(at("/baseline/file")), "' are missing from the new run",
                          needed ? "; --allow-missing passes without them" : ""));
  }

  std::string score() const {
    const Json& suite = at("/suite");
    const std::string name = suite.at("name");
    const std::string unit = name == "solvers" ? " thousand sites solved a second"
                             : name == "weak"  ? " GFLOP/s a rank"
                                               : " GFLOP/s";
    return concat(suite["complete"] == true ? "Score" : "Partial score", " of the ", name, " suite, version ",
                  suite["version"], ": ", fixed(suite["score"], 1), unit,
                  suite["conforming"] == true ? "" : ", not conforming: " + join(suite["departures"], "; "));
  }

  const Json& document_;
  const Settings& settings_;
  const bool gated_ = settings_.gated();
  const Json& results_ = at("/results");
  const double bound_ = document_.value("baseline", Json::object()).value("fail_below", usual_bound);
  std::map<int, std::string> hosts_;
};

}  // namespace

Json judge(const Json& document, const Settings& settings) {
  const Judge found(document, settings);
  return {{"passed", found.reasons.empty()},
          {"reasons", first_of(found.reasons, 100)},
          {"doubts", first_of(found.doubts, 100)},
          {"summary", found.summary}};
}

int report_verdict(const Json& document, const Settings& settings, Report& report) {
  const Json verdict = judge(document, settings);
  report.json().update(verdict);
  if (!verdict["summary"].empty() || !verdict["doubts"].empty()) report.print();
  for (const std::string line : verdict["summary"]) report.print(line);
  for (const std::string doubt : verdict["doubts"]) report.print("In doubt: " + doubt);
  if (settings.gated()) report.print(verdict["passed"] ? "\nVerdict: PASS" : "\nVerdict: FAIL");
  for (const std::string reason : verdict["reasons"]) report.fail(reason);
  return verdict["passed"] ? 0 : 1;
}

Json settled(const std::function<Json()>& measure, const Settings& settings) {
  std::vector<Json> all(1, measure());
  const bool in_doubt = (all[0].at("noisy") == true && settings.batches > 1) || !all[0].at("slow_ranks").empty() ||
                        all[0].value("baseline_ratio", HUGE_VAL) < settings.fail_below.value_or(usual_bound);
  while (in_doubt && all.size() < 3 && !is_final(all.back())) all.push_back(measure());
  if (!in_doubt || is_final(all.back())) return all.back();
  std::ranges::sort(all, {}, [](const Json& one) { return std::pair<bool, double>(one["noisy"], one["time_us"]); });
  const auto steady = std::ranges::count(all, false, [](const Json& one) -> bool { return one.at("noisy"); });
  Json& counted = all[steady > 0 ? steady / 2 : 1];
  counted["timings"] = all.size();
  return counted;
}

std::vector<std::string> remarks(const Json& result) {
  std::vector<std::string> lines;
  const Json& ranks = find(result, "/ranks");
  const auto name = [&](int rank) { return concat("rank ", rank, " on ", text_of(ranks.at(rank).at("host"))); };
  const auto time = [](const Json& rank) { return number(rank.at("time_us")); };
  for (const int rank : find(result, "/failed_ranks")) lines.push_back("  WRONG: " + name(rank));
  const double usual = find(result, "/slow_ranks").empty() ? 0 : lower_median(mapped(ranks, time));
  for (const int rank : find(result, "/slow_ranks")) {
    lines.push_back(concat("  SLOW: ", name(rank), " takes ", times(time(ranks[rank]) / usual),
                           " the median rank's time",
                           ranks[rank].contains("gpu") ? " (" + to_text(ranks[rank]["gpu"]) + ")" : ""));
  }
  for (const auto& [cause, hot] : throttled_in(result))
    lines.push_back(concat("  throttled by ", cause, ": ", hot.size(), " of ", ranks.size(), " GPUs"));
  return lines;
}

}  // namespace kdslash::app
