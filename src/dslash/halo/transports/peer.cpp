// The direct transports. A rank packs straight into the ghosts of a neighbour on its node, or into its own, and raises
// a flag there, which counts the exchanges.
//
// Ghosts are double-buffered, which is all the flow control that is needed. Before a rank packs exchange n + 2 it has
// waited for the neighbour's flag n + 1, which was raised after the neighbour had read the ghosts of exchange n.
#include "core/message.hpp"
#include "core/peer_memory.hpp"
#include "halo/transports/transport.hpp"

namespace kdslash {
namespace {

// Either step or both, in the order of the work of `space`.
void shake_hands(const Space& space, const Handshake& flags, bool signals, bool awaits) {
  const auto steps = KOKKOS_LAMBDA(std::int64_t /*only*/) {
    if (signals) flags.signal(flags.number());
    if (!awaits) return;
    for (int side = 0; side < 8; ++side) flags.await(side, [](int /*item*/) {});
    flags.prepare_next();
  };
  const auto waiting = DeviceTraits::gpu ? std::nullopt : std::make_optional<Waiting>();
  if (DeviceTraits::gpu) return Kokkos::parallel_for("kdslash::peer::flags", lightweight(Range(space, 0, 1)), steps);
  wait_for(space, "kdslash::peer::packed");
  steps(0);
}

// A rank's memory holds its flags, then two sets of ghosts.
class DirectTransport : public FaceTransport {
 public:
  // Collective on the `node`. Without one, the rank is its own neighbour.
  DirectTransport(const SidePacks& packs, MPI_Comm node) {
    for (int side = 0; side < 8; ++side) {
      starts_.at(side) = flag_packs + set_packs_;
      set_packs_ += padded_packs(packs.at(side));
    }
    const std::size_t all_packs = flag_packs + 2 * set_packs_;
    if (node != MPI_COMM_NULL) shared_ = PeerMemory::share(node, all_packs * sizeof(Pack));
    if (!shared_) private_ = View<Pack*>("kdslash::halo::ghosts", all_packs);
    own_ = shared_ ? reinterpret_cast<Pack*>(shared_->own()) : private_.data();
  }

  // Raises the side's flag in a neighbour's memory. Throws if it cannot reach that.
  void greet(int side, int node_rank) {
    theirs_.at(side) = shared_ ? reinterpret_cast<Pack*>(shared_->open(node_rank)) : own_;
    their_flags_[side] = &flags_in(theirs_.at(side))->arrived[side ^ 1];
    shake_hands(Space(), {flags_in(own_), 1U << side, 0, their_flags_}, true, false);
  }

  bool greeted_from(int side) const {
    Flag arrived = 0;
    copy_to_host(&arrived, &flags_in(own_)->arrived[side], 1);
    return arrived == 1;
  }

  // The greetings count as the first exchange.
  void serve(const SidePacks& served) {
    for (int side = 0; side < 8; ++side) sides_ |= served.at(side) > 0 ? 1U << side : 0;
    shake_hands(Space(), handshake(), false, true);
  }

  SideBuffers buffers(int side) const override {
    Pack* const outgoing = theirs_.at(side) + starts_.at(side ^ 1);
    return {outgoing + set_ * set_packs_, own_ + starts_.at(side) + set_ * set_packs_,
            outgoing + (set_ ^ 1) * set_packs_};
  }

  // A graph keeps the addresses of the set of ghosts with which it was recorded, so graphs always start with the first.
  bool replayable() const override { return set_ == 0; }

  void rewind() override {
    if (std::exchange(set_, 0) != 0) shake_hands(Space(), handshake(), true, true);
  }

  void start() override { set_ ^= 1; }

  void send(const Space& packing) override { shake_hands(packing, handshake(), true, false); }
  void finish() override { shake_hands(Space(), handshake(), false, true); }
  Handshake handshake() const override { return {flags_in(own_), sides_, set_, their_flags_}; }

 private:
  static constexpr std::size_t flag_packs = padded_packs(packs_for(sizeof(HaloFlags)));

  static HaloFlags* flags_in(Pack* memory) { return reinterpret_cast<HaloFlags*>(memory); }

  std::shared_ptr<PeerMemory> shared_;
  View<Pack*> private_;
  Pack* own_;  // in one of those two. Zeros, at first
  std::array<std::size_t, 8> starts_ = {};
  std::size_t set_packs_ = 0;
  std::array<Pack*, 8> theirs_ = {};
  Array<Flag*, 8> their_flags_ = {};
  unsigned sides_ = 0;
  int set_ = 0;  // of ghosts, in this exchange
};

}  // namespace

std::unique_ptr<FaceTransport> make_self_transport(const SidePacks& packs) {
  auto self = std::make_unique<DirectTransport>(packs, MPI_COMM_NULL);
  for (int side = 0; side < 8; ++side) self->greet(side, 0);
  self->serve(packs);
  return self;
}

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

  std::unique_ptr<DirectTransport> peer;
  std::string obstacle;
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const Error& error) {
      obstacle = concat(error.what(), " (on rank ", lattice.rank(), ')');
    }
  };
  if (all_reduce(*node, wanted, MPI_MAX) > 0) attempt([&] { peer = std::make_unique<DirectTransport>(packs, *node); });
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
  if (!ranks_where(lattice.comm(), offer.missed != SidePacks{}).empty()) {
    const auto causes = all_gather(lattice.comm(), obstacle);
    const auto first = std::ranges::find_if(causes, [](const std::string& cause) { return !cause.empty(); });
    offer.obstacle = first != causes.end() ? *first : "a flag written to a neighbour's memory did not arrive";
  }
  if (offer.served == SidePacks{}) return offer;
  peer->serve(offer.served);
  offer.transport = std::move(peer);
  return offer;
}

}  // namespace kdslash
