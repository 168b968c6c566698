// A stored result of comms, as the baseline of another.
#pragma once

#include "bench/summary.hpp"

namespace kdslash::app {

inline bool is_of_comms(const nlohmann::json& document) {
  return document.contains("links") || document.contains("kernel_us");
}

// Exchanges are alike if they have the same size and ranks. With `per_rank`, each is compared with the median of the
// baseline's that have its size and lie, like it, inside a host or between two.
class NetworkBaseline {
 public:
  NetworkBaseline(const nlohmann::json& document, bool per_rank) : system_(system_of(document)), per_rank_(per_rank) {
    std::map<std::string, std::vector<double>> all;
    for (const Exchange& exchange : exchanges_of(document)) {
      if (exchange.verified) all[exchange.identity].push_back(exchange.time_us);
    }
    for (const auto& [identity, values] : all) times_us_[identity] = median(values);
  }

  const Json& system() const { return system_; }

  struct Rated {
    Json results = Json::array();  // the exchanges that have a ratio
    std::vector<std::string> wrong;
    std::size_t unlike = 0;   // of the new ones
    std::size_t missing = 0;  // of the baseline's
  };

  Rated rate(const nlohmann::json& document) const {
    Rated rated;
    std::set<std::string> matched;
    for (const Exchange& exchange : exchanges_of(document)) {
      const auto old = times_us_.find(exchange.identity);
      if (old != times_us_.end()) matched.insert(exchange.identity);
      if (!exchange.verified) {
        rated.wrong.push_back(exchange.label);
      } else if (old == times_us_.end()) {
        ++rated.unlike;
      } else {
        Json& result = rated.results.emplace_back(exchange.entry);
        result.update({{"label", exchange.label},
                       {"time_us", exchange.time_us},
                       {"baseline_time_us", old->second},
                       {"baseline_ratio", old->second / exchange.time_us}});
      }
    }
    rated.missing = times_us_.size() - matched.size();
    return rated;
  }

 private:
  struct Exchange {
    std::string label;
    std::string identity;
    double time_us;
    bool verified;
    Json entry;
  };

  std::vector<Exchange> exchanges_of(const nlohmann::json& document) const {
    const std::string ranks = concat(" of ", system_of(document).value("ranks", 0));
    std::vector<Exchange> all;
    for (const nlohmann::json& result : document.at("results")) {
      const std::string what =
          concat(result.at("kind").get<std::string>(), " of ", result.at("bytes").get<std::int64_t>(), " bytes over ",
                 result.at("transport").get<std::string>());
      const std::string label =
          result.contains("axis") ? what + " along " + result.at("axis").get<std::string>() : what;
      all.push_back(
          {label, per_rank_ ? what : label + ranks, result.at("time_us"), result.value("verified", true), result});
    }
    const double bytes = document.value("bytes", 1 << 24);
    for (const nlohmann::json& link : document.value("links", nlohmann::json::array())) {
      const auto [first, second] = link.at("ranks").get<std::array<int, 2>>();
      const auto hosts = link.at("hosts").get<std::array<std::string, 2>>();
      const auto gb_s = link.at("gb_s").get<double>();
      if (gb_s <= 0) throw Error(concat("a gb_s of ", gb_s, " is not above zero"));
      const std::string where = per_rank_ ? concat(hosts[0] == hosts[1]) : concat(first, ' ', second, ranks);
      all.push_back({concat("rank ", first, " on ", hosts[0], " and rank ", second, " on ", hosts[1]),
                     concat(bytes, ' ', where), bytes / gb_s / 1e3, link.value("verified", true), link});
    }
    return all;
  }

  Json system_;
  bool per_rank_;
  std::map<std::string, double> times_us_;  // by identity
};

}  // namespace kdslash::app
