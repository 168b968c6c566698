// What can carry a face, and the process's record of what did.
#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <string_view>
#include <vector>

#include "core/collective.hpp"

namespace kdslash {

// In the order of their usual speed, fastest first.
enum class Carrier : std::uint8_t { None, Self, Peer, Nccl, Device, Host };

inline constexpr std::array<std::string_view, 6> carrier_names = {"none", "self", "peer", "nccl", "device", "host"};

inline std::string_view name(Carrier carrier) { return carrier_names.at(static_cast<std::size_t>(carrier)); }

// Those of every Exchange that this rank has made since the set was last cleared.
inline std::set<Carrier> carriers_used;

// The names of those that any rank has used. Collective.
inline std::vector<std::string_view> carriers_used_anywhere(MPI_Comm comm) {
  std::array<double, carrier_names.size()> users = {};
  for (const Carrier carrier : carriers_used) users.at(static_cast<std::size_t>(carrier)) = 1;
  sum_in_place(comm, users.data(), users.size());
  std::vector<std::string_view> names;
  for (std::size_t i = 0; i < users.size(); ++i) {
    if (users.at(i) > 0) names.push_back(carrier_names.at(i));
  }
  return names;
}

// The seconds that NCCL has to start, to connect or to end its trial. Starting can take a minute on a large machine.
inline double nccl_deadline = 150;

}  // namespace kdslash
