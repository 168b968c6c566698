// kdslash comms --links: each pair of neighbouring ranks on its own.
#include "bench/network.hpp"
#include "bench/timing.hpp"
#include "cli/report.hpp"
#include "cli/values.hpp"
#include "halo/probe.hpp"
#include "lattice/grid.hpp"

namespace kdslash::app {
namespace {

// Each pair once. Ranks fill the grid with x fastest.
std::vector<NetworkLink> links_of(const Extents& grid, const std::vector<RankInfo>& ranks) {
  std::vector<NetworkLink> links;
  for (int axis = 0, stride = 1; axis < 4; stride *= grid[axis++]) {
    for (int rank = 0; rank < std::ssize(ranks); ++rank) {
      const bool last = rank / stride % grid[axis] == grid[axis] - 1;
      if (last && grid[axis] <= 2) continue;
      const int next = rank + stride * (last ? 1 - grid[axis] : 1);
      links.push_back({{rank, next}, {ranks[rank].host, ranks[next].host}, axis});
    }
  }
  return links;
}

// Inside a host, some pairs of GPUs are wired better than others. So where there are enough hosts, a pair is compared
// with those in the same places on the others.
void sort_into_kinds(std::vector<NetworkLink>& links, const std::vector<std::string>& transports,
                     const std::vector<RankInfo>& ranks) {
  std::map<std::string, int> counts;
  const std::vector<int> places = mapped(ranks, [&](const RankInfo& rank) { return counts[rank.host]++; });
  for (std::size_t i = 0; i < links.size(); ++i) {
    NetworkLink& link = links[i];
    link.kind = transports[i] + (link.leaves_host() ? " between hosts" : " inside a host");
    if (!link.leaves_host() && counts.size() >= 3)
      link.kind += concat(", places ", places[link.ranks[0]], " and ", places[link.ranks[1]]);
  }
}

// The fastest batch counts, since other work on a host can only add to a time. Collective over the pair.
Json time_pair(const Settings& settings, MPI_Comm pair) {
  const Lattice lattice(pair, {2, 2, 2, 4}, {.grid = Extents{1, 1, 1, 2}, .transport = settings.transports.front()});
  Json entry = {{"verified", true}};
  const auto seconds = [&](int bytes) {
    HaloProbe probe(lattice, 3, bytes / 2);
    const auto call = [&] { probe.exchange(); };
    const int calls = warm_up(call, settings.batch_seconds, pair);
    double least = HUGE_VAL;
    for (int batch = 0; batch < settings.batches; ++batch)
      least = std::min(least, time_batch(call, calls, pair) / calls);
    if (!probe.verified()) entry["verified"] = false;
    entry["transport"] = probe.transport();
    return least;
  };
  const auto [smallest, largest] = std::ranges::minmax(settings.bytes);
  const double latency = seconds(smallest);
  const double transfer = seconds(largest);
  entry.update({{"latency_us", 1e6 * latency}, {"gb_s", largest / transfer / 1e9}});
  return entry;
}

// The result of each link, on every rank. Collective.
std::vector<Json> time_in_rounds(const Settings& settings, const std::vector<NetworkLink>& links) {
  Json own = Json::array();
  for (const std::vector<int>& round : rounds_of(links)) {
    const auto mine =
        std::ranges::find_if(round, [&](int number) { return std::ranges::count(links[number].ranks, rank_in()) > 0; });
    MPI_Comm pair = MPI_COMM_NULL;
    watched(MPI_Comm_split, MPI_COMM_WORLD, mine == round.end() ? MPI_UNDEFINED : *mine, 0, &pair);
    if (mine == round.end()) continue;
    const Json result = time_pair(settings, pair);
    if (rank_in(pair) == 0) own.push_back({*mine, result});
    MPI_Comm_free(&pair);
  }
  std::vector<Json> results(links.size());
  for (const std::string& text : all_gather(MPI_COMM_WORLD, own.dump())) {
    for (const Json& numbered : Json::parse(text)) results.at(numbered.at(0)) = numbered.at(1);
  }
  return results;
}

void keep_better(NetworkLink& link, const Json& result) {
  link.latency_us = std::min(link.latency_us, result.at("latency_us").get<double>());
  link.gb_s = std::max(link.gb_s, result.at("gb_s").get<double>());
}

std::string name_of(const NetworkLink& link) {
  return concat("rank ", link.ranks[0], " on ", link.hosts[0], " and rank ", link.ranks[1], " on ", link.hosts[1]);
}

void print_kinds(const std::vector<NetworkLink>& links, const Report& report) {
  std::map<std::string, std::vector<double>> rates;
  for (const NetworkLink& link : links) rates[link.kind].push_back(link.gb_s);
  Table table({{"kind", -1}, {"links", 1}, {"latency/us", 1}, {"GB/s", 8}, {"least", 8}, {"most", 8}});
  for (const auto& [kind, all] : rates) table.fit({kind});
  report.print(table.header());
  for (const auto& [kind, usual] : usual_by_kind(links)) {
    const auto [least, most] = std::ranges::minmax(rates.at(kind));
    report.print(table.row({kind, concat(rates.at(kind).size()), fixed(usual.latency_us, 2), fixed(usual.gb_s, 3),
                            fixed(least, 3), fixed(most, 3)}));
  }
  report.print();
}

void report_slow(const std::vector<NetworkLink>& links, Report& report) {
  const auto usual = usual_by_kind(links);
  const std::vector<int> slow = slow_links(links);
  report.json()["slow_links"] = mapped(slow, [&](int number) { return links[number].ranks; });
  report.json()["slow_hosts"] = slow_hosts(links, slow);
  for (const int number : slow) {
    const NetworkLink& link = links[number];
    report.print(concat("SLOW: ", name_of(link), ": ", times(link.gb_s / usual.at(link.kind).gb_s),
                        " the usual bandwidth, ", times(link.latency_us / usual.at(link.kind).latency_us),
                        " the latency"));
  }
  for (const std::string& host : slow_hosts(links, slow))
    report.print(concat("SLOW: host ", host, ", to most of the hosts that it reaches"));
  if (slow.empty()) report.print("No link falls behind others of its kind");
}

}  // namespace

int time_links(const Settings& settings, const Geometry& geometry, Report& report) {
  std::vector<NetworkLink> links = links_of(geometry.grid, report.ranks());
  std::vector<Json> results = time_in_rounds(settings, links);
  // Each link is timed a second time, so that no passing disturbance makes it slow.
  const std::vector<Json> again = time_in_rounds(settings, links);
  for (std::size_t i = 0; i < links.size(); ++i) {
    keep_better(links[i], results[i]);
    keep_better(links[i], again[i]);
    if (!again[i].at("verified")) results[i]["verified"] = false;
  }
  const auto transports = mapped(results, [](const Json& result) { return text_of(result.at("transport")); });
  sort_into_kinds(links, transports, report.ranks());

  const auto usual = usual_by_kind(links);
  std::vector<std::string> wrong;
  report.json().update({{"grid", geometry.grid}, {"bytes", std::ranges::max(settings.bytes)}});
  for (std::size_t i = 0; i < links.size(); ++i) {
    const NetworkLink& link = links[i];
    report.json()["links"].push_back({{"ranks", link.ranks},
                                      {"hosts", link.hosts},
                                      {"axis", std::string(1, axis_letters[link.axis])},
                                      {"transport", results[i].at("transport")},
                                      {"latency_us", link.latency_us},
                                      {"gb_s", link.gb_s},
                                      {"usual_gb_s", usual.at(link.kind).gb_s},
                                      {"verified", results[i].at("verified")}});
    if (!results[i].at("verified")) wrong.push_back(name_of(link));
  }
  report.print(concat("Grid ", to_string(geometry.grid), "; GB/s is what each rank of a pair sends\n"));
  print_kinds(links, report);
  report_slow(links, report);
  return wrong.empty() ? 0 : report.fail("wrong data arrived between " + join(wrong, "; "));
}

}  // namespace kdslash::app
