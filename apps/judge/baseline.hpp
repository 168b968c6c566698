// The times of a stored result, as the baseline of another.
#pragma once

#include "judge/verdict.hpp"

namespace kdslash::app {

inline std::string kind_of(const Json& document) {
  if (document.contains("solver")) return "solve";
  const Json& first = find(document, "/results/0");
  return first.contains("kind") || first.contains("hosts") ? "comms" : "bench";
}

// A lattice with its partitions and its number of ranks, or with `per_rank` a rank's volume.
inline std::string size_of(const Json& result, bool per_rank) {
  const Extents lattice =
      result.contains("case") ? result.value("lattice", Extents{32, 32, 32, 32}) : result.at("lattice").get<Extents>();
  const Geometry geometry = {lattice, result.value("grid", Extents{1, 1, 1, 1}),
                             parse_axes(result.value("partition", ""))};
  const auto product = [](const Extents& all) { return std::reduce(all.begin(), all.end(), 1.0, std::multiplies()); };
  if (per_rank) return fixed(product(lattice) / product(geometry.grid), 0);
  return join({to_string(lattice), partitioned_axes(geometry), fixed(product(geometry.grid), 0)});
}

// Equal for results that are like for like. A key that is absent has the value of a plain run on one rank.
inline std::string identity(Json result, const Json& document, bool per_rank) {
  const auto values = [&](std::initializer_list<std::string> keys) {
    return join(mapped(keys, [&](const std::string& key) { return find(result, '/' + key).dump(); }));
  };
  const std::string ranks = per_rank ? "" : find(document, "/system/ranks").dump();
  if (result.contains("hosts")) {
    const bool inside = result["hosts"].at(0) == result["hosts"].at(1);
    return concat(values({"bytes"}), ' ', per_rank ? concat(inside) : values({"ranks"}), ranks);
  }
  if (result.contains("kind")) return values({"kind", "bytes", "transport", per_rank ? "kind" : "axis"}) + ranks;
  // The iterations of a solve depend on the whole lattice. Its method and its storage are what one compares.
  if (result.contains("case")) return values({"case"}) + size_of(result, false);
  if (result.contains("solver"))
    return values({"operator", "parameters", "rhs", "tolerance", "shifts", "masses", "source"}) +
           size_of(result, false) + result.value("form", "full");
  return concat(canonical(label_of(result)), ' ', result.value("temporal_gauge", false),
                canonical(result.value("halo_precision", "") + result.value("link_precision", "")), ' ',
                size_of(result, per_rank));
}

// The plaquette tells ensembles apart: it moves by this much if β does by 0.02. Unknown links are taken to be alike.
inline bool is_other_ensemble(const Json& one, const Json& other) {
  return std::abs(number(find(one, "/plaquette")) - number(find(other, "/plaquette"))) > 0.002;
}

// The smallest files name their device alone.
inline Json circumstances_of(const Json& document) {
  Json all = document.value("system", Json{{"device", document.value("device", "")}});
  all.update(all.value("settings", Json::object()));
  all.erase("settings");
  if (document.contains("plaquette")) all["plaquette"] = document["plaquette"];
  for (const char* key : {"fat_links", "gauge"}) {
    if (!document.contains(key) || !document[key].is_object()) continue;
    all.update({{"links", document[key].at("source")}, {"plaquette", document[key].at("plaquette")}});
  }
  return all;
}

class Baseline {
 public:
  // Reads the file of the settings.
  explicit Baseline(const Settings& settings) : settings_(settings) {
    read_result(settings.has("OLD") ? "OLD" : "--baseline", settings.baseline, [&](Json& document) {
      if (!document["contradictions"].empty())
        throw Error("it contradicts itself: " + text_of(document["contradictions"][0]));
      circumstances_ = circumstances_of(document);
      kind_ = kind_of(document);
      // Its own ratios do not matter here.
      document.erase("baseline");
      faults_ = judge(document, settings_of("compare old new --fail-below 1"))["reasons"];
      for (const Json& link : find(document, "/links"))
        links_[identity(link, document, settings.per_rank)].push_back(link.at("gb_s"));
      for (Json& result : document["results"]) {
        if (!result.contains("time_us")) throw Error("it has a case without a time_us");
        if (!result.contains("hosts")) result.erase("ranks");  // which on a large machine is nearly all of the file
        if (result.value("verified", true)) cases_[identity(result, document, settings.per_rank)].push_back(result);
      }
    });
  }

  // Its `system` and its `settings` as one object, and which links it ran on.
  const Json& circumstances() const { return circumstances_; }

  // Its cases that are like one of a document's `results`: those with the same transport, or else all.
  std::vector<const Json*> like(const Json& result, const Json& document) const {
    const auto found = cases_.find(identity(result, document, settings_.per_rank));
    const bool solves = result.contains("case") || result.contains("solver");
    if (found == cases_.end() || (solves && is_other_ensemble(circumstances_, circumstances_of(document)))) return {};
    std::vector<const Json*> all, same_transport;
    for (const Json& old : found->second) {
      all.push_back(&old);
      if (old.value("transport", "auto") == result.value("transport", "auto")) same_transport.push_back(&old);
    }
    return same_transport.empty() ? all : same_transport;
  }

  // Gives a result its ratio, if it passed its check and a case is like it.
  void rate(Json& result, const Json& document) const {
    result.erase("baseline_time_us");
    result.erase("baseline_ratio");
    const auto times = mapped(like(result, document), [](const Json* old) { return number(old->at("time_us")); });
    if (times.empty() || !result.value("verified", true)) return;
    result["baseline_time_us"] = median(times);
    result["baseline_ratio"] = median(times) / number(result.at("time_us"));
  }

  // Sets the document's `baseline`, once its results are rated.
  void summarise(Json& document) const {
    std::set<const Json*> matched;
    std::vector<double> ratios;
    for (const Json& result : document.at("results")) {
      std::ranges::copy(like(result, document), std::inserter(matched, matched.end()));
      if (result.contains("baseline_ratio")) ratios.push_back(result["baseline_ratio"]);
    }
    std::size_t all = 0;
    for (const auto& [key, alike] : cases_) all += alike.size();
    Json& summary = document["baseline"] = {{"file", settings_.baseline},
                                            {"device", circumstances_.value("device", "")},
                                            {"cases", ratios.size()},
                                            {"missing_cases", all - matched.size()},
                                            {"allow_missing", settings_.allow_missing},
                                            {"faults", faults_}};
    if (!ratios.empty()) summary["geometric_mean"] = geometric_mean(ratios);
    if (settings_.fail_below) summary["fail_below"] = *settings_.fail_below;
    for (const Json& link : find(document, "/links")) {
      const auto old = links_.find(identity(link, document, settings_.per_rank));
      const char* place = link["hosts"][0] == link["hosts"][1] ? "inside a host" : "between hosts";
      if (old != links_.end()) summary["link_ratios"][place].push_back(number(link["gb_s"]) / median(old->second));
    }
  }

  // Why no case is like those of a document.
  std::string mismatch(const Json& document) const {
    const Json theirs = circumstances_of(document);
    const std::string file = concat("'", settings_.baseline, "' ");
    if (kind_ != kind_of(document))
      return concat(file, "is a result of ", kind_, ", and this one of ", kind_of(document));
    if (kind_ == "comms")
      return file +
             "has no exchange like these: --links, --bytes and, without --per-rank, the number of ranks must agree";
    if (is_other_ensemble(circumstances_, theirs))
      return concat(file, "has no case like these: it is of another ensemble, with a plaquette of ",
                    number(circumstances_["plaquette"]), " and not ", number(theirs["plaquette"]));
    return file + "has no case like these: operator, form, storage, " +
           (settings_.per_rank
                ? "and the volume a rank must agree"
                : "lattice, partitions and number of ranks must agree, or with --per-rank the volume a rank");
  }

 private:
  const Settings& settings_;
  Json circumstances_;
  std::string kind_;
  Json faults_;                                       // why it would itself fail a gate
  std::map<std::string, std::vector<double>> links_;  // their bandwidths, by identity
  std::map<std::string, std::vector<Json>> cases_;    // by identity
};

}  // namespace kdslash::app
