// What carries a lattice's faces and sums. The halo chooses at the first exchange, and all later ones keep to that.
#pragma once

#include <map>
#include <set>

#include "kdslash/lattice.hpp"

namespace kdslash {

// In the order of their usual speed, fastest first.
enum class Carrier : std::uint8_t { None, Self, Peer, Nccl, Device, Host };

inline std::string_view name(Carrier carrier) {
  constexpr std::array names = {"none", "self", "peer", "nccl", "device", "host"};
  return names.at(static_cast<std::size_t>(carrier));
}

class Exchange;
struct SumsOverRanks;

struct Lattice::Routes {
  std::array<Carrier, 8> sides = {};  // of this rank
  std::set<Carrier> anywhere = {};    // those of any rank. Empty until they are chosen
  std::shared_ptr<SumsOverRanks> sums = nullptr;
  // For the halo of links, by axis and the bytes of a layer.
  std::map<std::pair<int, std::int64_t>, std::shared_ptr<Exchange>> link_exchanges = {};
};

// The seconds that NCCL has to start, to connect or to end its trial. Starting can take a minute on a large machine.
inline double nccl_deadline = 150;

}  // namespace kdslash
