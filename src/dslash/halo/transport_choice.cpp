#include "halo/transport_choice.hpp"

#include <cmath>

#include "core/message.hpp"
#include "core/peer_memory.hpp"

namespace kdslash {
namespace {

bool anywhere(const Lattice& lattice, bool holds) { return !ranks_where(lattice.comm(), holds).empty(); }

std::unique_ptr<FaceTransport> make(const Lattice& lattice, Carrier carrier, const SidePacks& packs,
                                    const Network& network) {
  if (carrier == Carrier::Self) return make_self_transport(packs);
  if (carrier == Carrier::Nccl) return network.nccl(lattice, packs);
  return network.mpi(lattice, packs, carrier == Carrier::Host ? Transport::Host : Transport::Device);
}

// Ranks on one GPU take turns on it, so there a flag arrives late, and only a request gets them `peer`.
PeerOffer offer_of(const Lattice& lattice, const SidePacks& packs, const Network& network) {
  return network.peer(lattice, packs, lattice.options().transport == Transport::Peer);
}

[[noreturn]] void refuse(const Lattice& lattice, const std::string& cause) {
  throw Error(concat("transport ", name(lattice.options().transport), " cannot work here: ", cause,
                     "; use transport auto or host"));
}

// Hands out the sides, from the nearest neighbour to the farthest.
class Router {
 public:
  Router(const Lattice& lattice, const Network& network) : lattice_(lattice), network_(network) {}

  std::array<Carrier, 8> route() {
    // A trial has the faces of Wilson fermions in single precision: three packs for each site of one parity.
    for (int side = 0; side < 8; ++side)
      left_.at(side) =
          lattice_.partitioned(side / 2) ? lattice_.local_volume() / lattice_.local()[side / 2] / 2 * 3 : 0;
    if (asked_ != Transport::Auto && asked_ != Transport::Peer) {
      give(as_asked(), left_);
      return sides_;
    }
    SidePacks own = {};
    for (int side = 0; side < 8; ++side) own.at(side) = lattice_.grid().at(side / 2) == 1 ? left_.at(side) : 0;
    if (asked_ == Transport::Auto) give(Carrier::Self, own);
    if (left_ != SidePacks{}) route_within_node();
    if (anywhere(lattice_, left_ != SidePacks{})) give(fastest(), left_);
    return sides_;
  }

 private:
  void give(Carrier carrier, SidePacks sides) {
    for (int side = 0; side < 8; ++side) {
      if (sides.at(side) == 0) continue;
      sides_.at(side) = carrier;
      left_.at(side) = 0;
    }
  }

  void route_within_node() {
    const PeerOffer offer = offer_of(lattice_, left_, network_);
    if (asked_ == Transport::Peer && !offer.obstacle.empty()) refuse(lattice_, offer.obstacle);
    give(Carrier::Peer, offer.served);
    if (offer.obstacle.empty() || !network_.gpu || !PeerMemory::available) return;
    // A GPU-aware MPI would try the same IPC that has just failed, and some abort the job then.
    warn(lattice_.comm(),
         concat("some ranks cannot reach the GPU of a neighbour on their node, so those faces take transport host: ",
                offer.obstacle, ". Let each rank see all of the node's GPUs, as with --gpu-bind=none"));
    give(Carrier::Host, offer.missed);
  }

  Carrier as_asked() const {
    if (asked_ != Transport::Device) return asked_ == Transport::Host ? Carrier::Host : Carrier::Nccl;
    const std::string library = build_info().mpi_library;
    if (anywhere(lattice_, network_.awareness == Awareness::No))
      refuse(lattice_, "it needs a GPU-aware MPI, and " + library + " does not take device buffers");
    if (!aware_)
      warn(lattice_.comm(),
           library + " does not say whether it takes device buffers; if it does not, transport device will crash");
    return Carrier::Device;
  }

  // For the sides that are left. Nothing but a trial can tell: without its site's plug-in, NCCL silently takes TCP.
  Carrier fastest() const {
    if (!network_.gpu) return Carrier::Device;
    constexpr double clearly_faster = 0.9;  // so that noise does not decide between equals
    Carrier best = Carrier::Host;
    double best_seconds = HUGE_VAL;
    std::map<Carrier, std::unique_ptr<FaceTransport>> tried;
    for (const Carrier carrier : {Carrier::Nccl, Carrier::Device, Carrier::Host}) {
      if (carrier == Carrier::Device && !aware_) continue;
      if (carrier == Carrier::Host && best_seconds == HUGE_VAL) break;  // it has no rival
      const double seconds = trial_seconds(carrier, tried[carrier]);
      if (seconds >= clearly_faster * best_seconds) continue;
      best = carrier;
      best_seconds = seconds;
    }
    for (const auto& [carrier, transport] : tried) {
      if (transport && carrier != best) transport->decline();
    }
    return best;
  }

  // Infinite if the transport cannot serve.
  double trial_seconds(Carrier carrier, std::unique_ptr<FaceTransport>& transport) const try {
    transport = make(lattice_, carrier, left_, network_);
    return try_transport(lattice_, *transport, left_);
  } catch (const NotOffered&) {
    return HUGE_VAL;
  } catch (const Error& error) {
    warn(lattice_.comm(), concat("transport ", name(carrier), " failed its trial, and is not used: ", error.what()));
    return HUGE_VAL;
  }

  const Lattice& lattice_;
  const Network& network_;
  const Transport asked_ = lattice_.options().transport;
  const bool aware_ = !anywhere(lattice_, network_.awareness != Awareness::Yes);
  SidePacks left_ = {};  // the faces that have no carrier yet
  std::array<Carrier, 8> sides_ = {};
};

// Sums go the way of the faces. A host that is waiting anyway is better served by MPI.
SumsOverRanks choose_sums(const Lattice& lattice) try {
  const std::set<Carrier>& carriers = routes_of(lattice).anywhere;
  if (!DeviceTraits::gpu && lattice.options().transport == Transport::Auto) return {};
  if (carriers.contains(Carrier::Nccl)) return {.all_reduce = make_nccl_sum(lattice.comm())};
  if (carriers.empty() || *carriers.rbegin() != Carrier::Peer) return {};
  return {.peers = make_peer_sum(lattice.comm())};
} catch (const NotOffered&) {
  return {};
} catch (const Error& error) {
  warn(lattice.comm(), concat("sums cannot go the way of the faces, so the hosts do them: ", error.what()));
  return {};
}

}  // namespace

const Lattice::Routes& routes_of(const Lattice& lattice, const Network& network) {
  Lattice::Routes& routes = lattice.routes();
  if (!routes.anywhere.empty()) return routes;
  routes.sides = Router(lattice, network).route();
  for (const Carrier carrier : {Carrier::Self, Carrier::Peer, Carrier::Nccl, Carrier::Device, Carrier::Host}) {
    if (anywhere(lattice, std::ranges::count(routes.sides, carrier) > 0)) routes.anywhere.insert(carrier);
  }
  return routes;
}

const SumsOverRanks& sums_of(const Lattice& lattice) {
  std::shared_ptr<SumsOverRanks>& sums = lattice.routes().sums;
  if (!sums) sums = std::make_shared<SumsOverRanks>(choose_sums(lattice));
  return *sums;
}

std::unique_ptr<FaceTransport> make_transport(const Lattice& lattice, Carrier carrier, SidePacks packs,
                                              const Network& network) {
  // Peers lay out their memory alike, so each offers all sides that lead to another rank.
  const std::array<Carrier, 8>& sides = routes_of(lattice, network).sides;
  for (int side = 0; side < 8; ++side) {
    if (carrier == Carrier::Peer ? sides.at(side) == Carrier::Self : sides.at(side) != carrier) packs.at(side) = 0;
  }
  if (carrier == Carrier::Peer) {
    PeerOffer offer = offer_of(lattice, packs, network);
    bool lost = false;
    for (int side = 0; side < 8; ++side) lost |= sides[side] == carrier && offer.served[side] != packs[side];
    if (anywhere(lattice, lost)) refuse(lattice, offer.obstacle);
    return std::move(offer.transport);
  }
  try {
    auto transport = make(lattice, carrier, packs, network);
    return packs == SidePacks{} ? nullptr : std::move(transport);
  } catch (const Error& error) {
    refuse(lattice, error.what());
  }
}

}  // namespace kdslash
