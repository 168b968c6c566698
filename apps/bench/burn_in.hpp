// The record of a burn-in: its rounds, and how the machine changed over them.
#pragma once

#include "bench/diagnosis.hpp"
#include "cli/report.hpp"
#include "cli/values.hpp"

namespace kdslash::app {

// Keeps `rounds` and `burn_in` in the report's JSON. Every rank has the same figures, and so decides alike.
class BurnIn {
 public:
  BurnIn(double duration, Report& report) : report_(report), duration_(duration) {}

  // Takes the report's `results` as the next round, and saves the report. Returns whether another round is due, which
  // none is after a failure. Collective.
  bool add_round() {
    const double elapsed = all_reduce(MPI_COMM_WORLD, MPI_Wtime() - start_, MPI_MAX);
    const Json round = describe_round(elapsed);
    report_.json()["rounds"].push_back(round);
    const bool passed = round.at("verified");
    const std::vector<double> drifts = mapped(times_, drift);
    Json& summary = report_.json()["burn_in"];
    summary = {{"duration_s", duration_}, {"complete", passed && elapsed >= duration_}, {"drift", drifts}};
    summary["throttled_ranks"] = throttled_.empty() ? Json::object() : Json(throttled_);
    if (!passed) summary["first_failure"] = {{"round", rounds_}, {"ranks", round.at("failed_ranks")}};
    report_.save();
    print(round);
    return passed && elapsed < duration_;
  }

  // Prints the summary, and says in which round a check failed.
  void conclude() const {
    const Json& summary = report_.json().at("burn_in");
    const std::vector<double> drifts = mapped(times_, drift);
    const auto worst = std::ranges::max_element(drifts, {}, [](double change) { return std::abs(change); });
    report_.print(concat("\nBurn-in: ", rounds_, rounds_ == 1 ? " round" : " rounds"));
    if (rounds_ > 1)
      report_.print(concat("The largest drift of a time is ", *worst > 0 ? "+" : "", fixed(100 * *worst, 1),
                           "%, in case ", worst - drifts.begin() + 1, " of ", drifts.size()));
    for (const auto& [cause, ranks] : throttled_)
      report_.print(concat("Throttled by ", cause, " in some round: ", ranks.size(), " GPUs, the first of rank ",
                           *ranks.begin(), " on ", report_.ranks().at(*ranks.begin()).host));
    if (summary.contains("first_failure"))
      report_.fail(concat("the burn-in ended with a wrong result in round ", rounds_));
  }

 private:
  Json describe_round(double elapsed) {
    Json round = {{"round", ++rounds_}, {"elapsed_s", elapsed}, {"verified", true}};
    std::set<int> failed, slow;
    std::map<std::string, std::set<int>> throttled;
    const Json& results = report_.json().at("results");
    times_.resize(results.size());
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Json& result = results[i];
      round["time_us"].push_back(times_[i].emplace_back(result.at("time_us")));
      round["errors"].push_back(result.at("error"));
      if (!result.at("verified")) round["verified"] = false;
      failed.merge(result.at("failed_ranks").get<std::set<int>>());
      slow.merge(result.at("slow_ranks").get<std::set<int>>());
      for (const Json& rank : result.at("ranks")) {
        for (const std::string cause : rank.value("gpu", Json::object()).value("throttling", Json::array())) {
          throttled[cause].insert(rank.at("rank").get<int>());
          throttled_[cause].insert(rank.at("rank").get<int>());
        }
      }
    }
    round.update({{"failed_ranks", failed}, {"slow_ranks", slow}, {"throttled_gpus", Json::object()}});
    for (const auto& [cause, ranks] : throttled) round["throttled_gpus"][cause] = ranks.size();
    return round;
  }

  void print(const Json& round) const {
    const double speed = geometric_mean(mapped(times_, [](const auto& all) { return all.front() / all.back(); }));
    const Json& throttled = round.at("throttled_gpus");
    report_.print(
        concat(rounds_ == 1 ? "\n" : "", "round ", rounds_, " at ", fixed(round.at("elapsed_s"), 1),
               " s: ", round.at("verified") ? "PASS" : "FAIL", ", ", times(speed), " the speed of the first",
               round.at("slow_ranks").empty() ? "" : concat(", ", round.at("slow_ranks").size(), " slow ranks"),
               throttled.empty() ? "" : ", GPUs throttled by " + to_text(throttled)));
  }

  Report& report_;
  double duration_;
  double start_ = MPI_Wtime();
  int rounds_ = 0;
  std::vector<std::vector<double>> times_;          // by case and round
  std::map<std::string, std::set<int>> throttled_;  // ranks by cause, in any round
};

}  // namespace kdslash::app
