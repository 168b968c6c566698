// A suite's score, and whether its run and the checks before it kept the rules of docs/accepting.md.
#include "bench/cases.hpp"
#include "judge/figures.hpp"
#include "operators/cost.hpp"

namespace kdslash::app {
namespace {

// The standard suite has one case on several lattices.
bool is_result_of(const Json& result, const Json& planned, const std::string& suite) {
  return label_of(result) == label_of(planned) && (suite != "standard" || result.at("lattice") == planned["lattice"]);
}

// Of a rank's sites, the share that lies on the faces which it sends one way.
double surface(const Geometry& geometry) {
  double share = 0;
  for (int axis = 0; axis < 4; ++axis) share += geometry.grid[axis] > 1 ? 1.0 / geometry.local()[axis] : 0;
  return share;
}

// In the weak suite a rank's sites are fixed, and in the others those of the whole lattice.
std::set<std::string> departures_of(const Json& result, const Case& item, const Settings& rules) {
  const Geometry geometry = {result.at("lattice"), result.at("grid")};
  const bool weak = rules.suite == "weak";
  std::set<std::string> found;
  if (weak ? geometry.local() != item.geometry.local() : geometry.global != item.geometry.global) {
    found.insert("its lattices are not the suite's");
  } else if (weak && surface(geometry) < 0.999 * surface(item.geometry)) {
    found.insert(concat("the grid ", to_string(geometry.grid), " sends less than ", to_string(item.geometry.grid)));
  }
  // The length of a batch is planned from a trial, which other work may have slowed.
  const double calls = number(result.at("calls_per_batch")) * (weak ? result.value("iterations", 1) : 1);
  if (item.timed != Timed::Solve && calls * number(result.at("time_us")) < 1e6 * rules.batch_seconds / 4)
    found.insert(concat("its batches are shorter than ", rules.batch_seconds, " s"));
  return found;
}

std::set<std::string> departures_of(const Json& document, const Settings& rules) {
  std::set<std::string> found;
  if (option_of(document, "--batches", rules.batches) < rules.batches)
    found.insert(concat("it has fewer than ", rules.batches, " batches"));
  if (rules.suite != "solvers" && option_of(document, "--batch-time", rules.batch_seconds) < rules.batch_seconds)
    found.insert(concat("its batches are shorter than ", rules.batch_seconds, " s"));
  if (document.contains("verify") && find(document, "/burn_in/duration_s") < burn_in_seconds)
    found.insert(concat("its burn-in is shorter than ", burn_in_seconds, " s"));
  const Json ensemble = {{"source", "quenched"}, {"beta", 6}, {"updates", HeatBath().updates}, {"seed", 1}};
  for (const auto& [key, value] : ensemble.items()) {
    if (rules.suite == "solvers" && find(document, "/gauge/" + key) != value)
      found.insert("its links are not the suite's, which are --gauge quenched with its defaults");
  }
  return found;
}

double usual_tolerance(const Case& item) {
  return item.solves() ? solution_tolerance(item) : tolerance(item.options.precision, item.options.reconstruct);
}

}  // namespace

void Figures::of_verify(Json& part) {
  std::set<std::string> seen;
  for (Json& result : part.at("results")) {
    seen.insert(where_ = label_of(result) + " of verify");
    // The rounding of fat links adds a little to a tolerance.
    const double stated = std::max(number(result.at("error")), number(result.at("tolerance")));
    const auto precision = Precision(parse_name(text_of(result.at("precision")), {"double", "single", "half"}));
    if (result.at("verified") && !(stated < 2 * tolerance(precision, Reconstruct::Twelve) + 1e-9))
      contradict("its tolerance is not that of its precision");
  }
  where_ = "verify";
  set(part, "verified", std::ranges::all_of(part["results"], [](const Json& one) { return one["verified"] == true; }));
  // Each operator in each storage, with and without its dagger.
  const Settings rules = settings_of(accepts_verify);
  set(part, "complete", seen.size() == 2 * rules.actions.size() * storages(rules, Wilson()).size());
}

void Figures::of_suite(Json& document) {
  Json& suite = document.at("suite");
  if (suite.value("version", 1) != suite_version)
    throw Error(concat("its suite is of version ", suite["version"], ", and this program knows ", suite_version));
  const Settings rules =
      suite_settings(suite.at("name"), document.at("system").at("ranks"), document["system"].at("gpu"));
  const std::vector<Case> cases = suite_cases(rules);
  std::set<std::string> departures = departures_of(document, rules);
  std::vector<double> rates;
  std::map<std::string, std::vector<double>> operator_rates;
  Json& results = document.at("results");
  for (const Case& item : cases) {
    const Json planned = describe_case(rules, item);
    const auto result =
        std::ranges::find_if(results, [&](const Json& one) { return is_result_of(one, planned, rules.suite); });
    if (result == results.end()) continue;
    where_ = label_of(*result);
    if (volume(result->at("grid")) != *rules.ranks) throw Error("its grids do not fit its number of ranks");
    departures.merge(departures_of(*result, item, rules));
    for (const auto& [key, value] : planned["parameters"].items()) set(result->at("parameters"), key, value);
    const double slack = number(result->at("tolerance")) / usual_tolerance(item);
    const bool is_usual = slack > 0.999 && slack < 2;
    if (result->at("verified") && !is_usual) contradict("its tolerance is not the suite's");
    // Flops would reward a solver for taking more iterations.
    const Extents lattice = result->at("lattice");
    const double flops = item.forms() * cost(lattice, item.action, item.form, item.options).flops;
    const double work = item.timed == Timed::Solve ? 1e6 * static_cast<double>(volume(lattice)) : flops;
    if (item.timed != Timed::Solve) set(*result, "flops", flops);
    rates.push_back(work / number(result->at("time_us")) / 1e3 / (rules.suite == "weak" ? *rules.ranks : 1));
    operator_rates[result->at("operator")].push_back(rates.back());
  }
  where_ = "suite";
  if (rates.size() < results.size()) contradict("some of its cases are not the suite's");
  if (rates.size() < cases.size()) departures.insert(concat("it has ", rates.size(), " of ", cases.size(), " cases"));
  set(suite, "complete", rates.size() == cases.size());
  set(suite, "conforming", departures.empty());
  suite.update({{"version", suite_version}, {"departures", departures}});
  if (!rates.empty()) set(suite, "score", geometric_mean(rates));
  suite.emplace("operator_scores", Json::object());
  for (const auto& [action, own] : operator_rates) set(suite["operator_scores"], action, geometric_mean(own));
  const bool right = std::ranges::all_of(results, [](const Json& result) { return result.at("verified") == true; });
  if (right && contradictions.empty()) return;
  suite.erase("score");
  suite.erase("operator_scores");
}

}  // namespace kdslash::app
