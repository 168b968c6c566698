// A rank packs straight into the ghosts of a neighbour on its node, and raises a flag there to the exchange's number.
//
// Ghosts are double-buffered, which is all the flow control that is needed. Before a rank packs exchange n + 2 it has
// waited for the neighbour's flag n + 1, which was raised after the neighbour had read the ghosts of exchange n.
#include <algorithm>
#include <map>

#include "core/message.hpp"
#include "core/peer_memory.hpp"
#include "halo/transports/transport.hpp"

namespace kdslash {
namespace {

// Freeing shared memory is collective, and destroying an operator is not: a rank may be unwinding alone. So the memory
// waits here, by its node's ranks and a serial number, until those ranks next make a transport.
using Retired = std::map<int, std::unique_ptr<PeerMemory>>;

Retired& retired_on(const std::vector<int>& node_ranks) {
  // What is left at the end goes with MPI and the process.
  static auto* const all = new std::map<std::vector<int>, Retired>;
  return (*all)[node_ranks];
}

// Frees what every rank has retired, and returns a new serial number. Collective.
int reclaim(MPI_Comm node, Retired& retired) {
  std::vector<int> serials;
  for (const auto& entry : retired) serials.push_back(entry.first);
  int count = static_cast<int>(serials.size());
  watched(MPI_Bcast, &count, 1, MPI_INT, 0, node);
  serials.resize(count);
  watched(MPI_Bcast, serials.data(), count, MPI_INT, 0, node);
  for (const int serial : serials) {
    if (all_reduce(node, retired.contains(serial) ? 1 : 0, MPI_MIN) > 0) retired.erase(serial);
  }
  static int last = 0;
  return last = 1 + static_cast<int>(all_reduce(node, last, MPI_MAX));
}

class PeerTransport : public FaceTransport {
 public:
  // A rank's memory holds a flag for each side, then two sets of ghosts.
  PeerTransport(MPI_Comm node, const SidePacks& packs)
      : retired_(retired_on(world_ranks_of(node))), serial_(reclaim(node, retired_)) {
    for (int side = 0; side < 8; ++side) {
      starts_.at(side) = 8 * flag_packs + set_packs_;
      set_packs_ += padded_packs(packs.at(side));
    }
    memory_ = std::make_unique<PeerMemory>(node, (8 * flag_packs + 2 * set_packs_) * sizeof(Pack));
  }

  ~PeerTransport() override {
    memory_->close();
    retired_[serial_] = std::move(memory_);
  }

  // Opens a neighbour's memory and raises the side's flag there, or throws.
  void greet(int side, int node_rank) {
    theirs_.at(side) = reinterpret_cast<Pack*>(memory_->open(node_rank));
    signal_and_await(Space(), std::array{flag(theirs_.at(side), side ^ 1)}, {}, turn_);
  }

  bool greeted_from(int side) const {
    Flag value = 0;
    copy_to_host(&value, flag(own(), side), 1);
    return value == turn_;
  }

  // One flag serves all sides that have the same neighbour.
  void serve(const SidePacks& served) {
    std::map<Pack*, std::pair<int, int>> lowest;  // side, here and there
    for (int side = 0; side < 8; ++side) {
      if (served.at(side) == 0) continue;
      int& there = lowest.try_emplace(theirs_.at(side), side, side ^ 1).first->second.second;
      there = std::min(there, side ^ 1);
    }
    for (const auto& [theirs, sides] : lowest) {
      awaited_.push_back(flag(own(), sides.first));
      signalled_.push_back(flag(theirs, sides.second));
    }
  }

  SideBuffers buffers(int side) const override {
    const std::size_t set = turn_ % 2 * set_packs_;
    return {theirs_.at(side) + set + starts_.at(side ^ 1), own() + set + starts_.at(side)};
  }

  bool direct() const override { return true; }
  void start(const Packing& /*packing*/) override { ++turn_; }

  void send(const Packing& packing) override {
    if (signals_early(packing)) signal_and_await(packing.space, signalled_, {}, turn_);
  }

  void finish(const Packing& packing) override {
    signal_and_await(Space(), signals_early(packing) ? std::span<Flag* const>() : signalled_, awaited_, turn_);
  }

 private:
  static constexpr std::size_t flag_packs = 16;

  // On a GPU's default instance nothing is queued between the two steps, so one call makes both.
  static bool signals_early(const Packing& packing) { return packing.beside || !DeviceTraits::gpu; }
  static Flag* flag(Pack* memory, int side) { return reinterpret_cast<Flag*>(memory + side * flag_packs); }
  Pack* own() const { return reinterpret_cast<Pack*>(memory_->own()); }

  Retired& retired_;
  int serial_;
  std::unique_ptr<PeerMemory> memory_;
  std::array<std::size_t, 8> starts_ = {};
  std::size_t set_packs_ = 0;
  std::array<Pack*, 8> theirs_ = {};
  std::vector<Flag*> signalled_;
  std::vector<Flag*> awaited_;
  Flag turn_ = 1;
};

}  // namespace

PeerOffer offer_peer_transport(const Lattice& lattice, const SidePacks& packs, bool across_one_gpu) {
  const auto node = node_of(lattice.comm());
  const auto devices = all_gather(*node, DeviceTraits::id());
  std::array<int, 8> node_ranks = {};
  unsigned wanted = 0;
  for (int side = 0; side < 8; ++side) {
    const int rank = node_ranks.at(side) =
        translate_ranks(lattice.comm(), {neighbour_on(lattice, side)}, *node).front();
    if (packs.at(side) == 0 || rank == MPI_UNDEFINED) continue;
    if (across_one_gpu || !DeviceTraits::gpu || devices.at(rank) != DeviceTraits::id()) wanted |= 1U << side;
  }

  std::unique_ptr<PeerTransport> peer;
  std::string obstacle;
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const Error& error) {
      obstacle = error.what();
    }
  };
  if (all_reduce(*node, wanted, MPI_MAX) > 0) attempt([&] { peer = std::make_unique<PeerTransport>(*node, packs); });
  // The sides from which a flag has really arrived.
  unsigned heard = 0;
  if (peer) {
    for (int side = 0; side < 8; ++side) {
      if ((wanted >> side & 1U) != 0) attempt([&] { peer->greet(side, node_ranks.at(side)); });
    }
    wait_for(Space(), "kdslash::peer::greet");
    watched(MPI_Barrier, *node);
    for (int side = 0; side < 8; ++side) heard |= peer->greeted_from(side) ? 1U << side : 0;
  }
  std::vector<unsigned> all_heard(lattice.ranks());
  watched(MPI_Allgather, &heard, 1, MPI_UNSIGNED, all_heard.data(), 1, MPI_UNSIGNED, lattice.comm());

  PeerOffer offer = {.transport = nullptr};
  for (int side = 0; side < 8; ++side) {
    const bool both = (heard >> side & all_heard.at(neighbour_on(lattice, side)) >> (side ^ 1) & 1U) != 0;
    offer.served.at(side) = both ? packs.at(side) : 0;
    offer.missed.at(side) = !both && (wanted >> side & 1U) != 0 ? packs.at(side) : 0;
  }
  if (all_reduce(lattice.comm(), offer.missed != SidePacks{} ? 1 : 0, MPI_MAX) > 0) {
    const auto causes = all_gather(lattice.comm(), obstacle);
    const auto first = std::ranges::find_if(causes, [](const std::string& cause) { return !cause.empty(); });
    offer.obstacle = first != causes.end() ? concat(*first, " (on rank ", first - causes.begin(), ')')
                                           : "a flag written to a neighbour's memory did not arrive";
  }
  if (offer.served == SidePacks{}) return offer;
  peer->serve(offer.served);
  offer.transport = std::move(peer);
  return offer;
}

}  // namespace kdslash
