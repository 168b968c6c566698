// The links between neighbouring ranks: which can be timed at once, and which are slow.
#pragma once

#include <array>
#include <map>
#include <set>
#include <string>

#include "core/message.hpp"
#include "judge/statistics.hpp"

namespace kdslash::app {

struct NetworkLink {
  std::array<int, 2> ranks;  // a rank, and its neighbour forward along `axis`
  std::array<std::string, 2> hosts;
  int axis = 0;
  // Links of one kind should be equally fast.
  std::string kind = {};
  double latency_us = HUGE_VAL;
  double gb_s = 0;

  bool leaves_host() const { return hosts[0] != hosts[1]; }
};

// Sorts links, by their numbers, into rounds in which none competes with another. A link has its two ranks to itself,
// and between hosts both hosts' network cards. So the count of rounds depends on the ranks a host, and not on the
// hosts.
inline std::vector<std::vector<int>> rounds_of(const std::vector<NetworkLink>& links) {
  std::vector<std::vector<int>> rounds;
  std::map<int, std::set<std::size_t>> of_rank;  // the rounds in which each is taken
  std::map<std::string, std::set<std::size_t>> of_host;
  for (int number = 0; number < std::ssize(links); ++number) {
    const NetworkLink& link = links[number];
    std::vector needed = {&of_rank[link.ranks[0]], &of_rank[link.ranks[1]]};
    if (link.leaves_host()) needed.insert(needed.end(), {&of_host[link.hosts[0]], &of_host[link.hosts[1]]});
    std::size_t round = 0;
    while (std::ranges::any_of(needed, [&](const auto* taken) { return taken->contains(round); })) ++round;
    for (auto* taken : needed) taken->insert(round);
    rounds.resize(std::max(rounds.size(), round + 1));
    rounds[round].push_back(number);
  }
  return rounds;
}

// Adds to each kind, which so far is a transport, where the link lies. Inside a host, some pairs of GPUs are wired
// better than others. So where there are enough hosts, a pair is compared with those in the same places on the others.
inline void sort_into_kinds(std::vector<NetworkLink>& links) {
  std::map<std::string, std::set<int>> ranks_on;
  for (const NetworkLink& link : links) {
    for (const int end : {0, 1}) ranks_on[link.hosts[end]].insert(link.ranks[end]);
  }
  for (NetworkLink& link : links) {
    const std::set<int>& ranks = ranks_on[link.hosts[0]];
    const auto place = [&](int end) { return std::distance(ranks.begin(), ranks.find(link.ranks[end])); };
    link.kind += link.leaves_host() ? " between hosts" : " inside a host";
    if (!link.leaves_host() && ranks_on.size() >= 3) link.kind += concat(", places ", place(0), " and ", place(1));
  }
}

struct Usual {
  double latency_us;
  double gb_s;
};

// The median of each kind. Of two middle values it takes the better, so that one of two links can be found slow.
inline std::map<std::string, Usual> usual_by_kind(const std::vector<NetworkLink>& links) {
  std::map<std::string, std::vector<double>> latencies, rates;
  for (const NetworkLink& link : links) {
    latencies[link.kind].push_back(link.latency_us);
    rates[link.kind].push_back(link.gb_s);
  }
  std::map<std::string, Usual> usual;
  for (auto& [kind, all] : rates) {
    std::ranges::sort(all);
    usual[kind] = {lower_median(latencies[kind]), all[all.size() / 2]};
  }
  return usual;
}

// Of the usual bandwidth. The bounds are wide, since a path through more switches is no fault.
inline constexpr double link_bound = 0.6;

// Those under that bound for their kind, or with over five times its latency.
inline std::vector<int> slow_links(const std::vector<NetworkLink>& links) {
  const auto usual = usual_by_kind(links);
  std::vector<int> slow;
  for (int number = 0; number < std::ssize(links); ++number) {
    const NetworkLink& link = links[number];
    if (link.gb_s < link_bound * usual.at(link.kind).gb_s || link.latency_us > 5 * usual.at(link.kind).latency_us)
      slow.push_back(number);
  }
  return slow;
}

// Hosts whose links are slow to most of the hosts that they reach, and to at least two. The fault is then their own.
inline std::vector<std::string> slow_hosts(const std::vector<NetworkLink>& links, const std::vector<int>& slow) {
  using Partners = std::map<std::string, std::set<std::string>>;
  const auto add = [](Partners& partners, const NetworkLink& link) {
    if (!link.leaves_host()) return;
    partners[link.hosts[0]].insert(link.hosts[1]);
    partners[link.hosts[1]].insert(link.hosts[0]);
  };
  Partners all, badly;
  for (const NetworkLink& link : links) add(all, link);
  for (const int number : slow) add(badly, links[number]);
  std::vector<std::string> hosts;
  for (const auto& [host, partners] : badly) {
    if (partners.size() >= 2 && 2 * partners.size() > all.at(host).size()) hosts.push_back(host);
  }
  return hosts;
}

}  // namespace kdslash::app
