#include "halo/transport_choice.hpp"

#include <cmath>
#include <numeric>

#include "core/message.hpp"
#include "core/peer_memory.hpp"
#include "halo/transport_trial.hpp"

namespace kdslash {
namespace {

// Hands out the sides, from the nearest neighbour to the farthest.
class Assigner {
 public:
  Assigner(const Lattice& lattice, const Network& network) : lattice_(lattice), network_(network) {}

  std::vector<Assignment> assign(const std::array<std::int64_t, 4>& face_bytes) {
    const bool pinned = asked_ == Transport::Host || (!aware_ && asked_ != Transport::Device);
    const double bytes = 4 * std::accumulate(face_bytes.begin(), face_bytes.end(), 0.0);
    require_memory(lattice_.comm(), bytes, "the halo", pinned ? bytes : 0);
    for (int side = 0; side < 8; ++side) left_.at(side) = (face_bytes.at(side / 2) + sizeof(Pack) - 1) / sizeof(Pack);

    if (asked_ == Transport::Auto) assign_to_self();
    if (asked_ == Transport::Auto || asked_ == Transport::Peer) {
      if (left_ != SidePacks{}) assign_within_node();
      if (anywhere(left_ != SidePacks{})) assign_to(fastest(), left_);
    } else {
      assign_as_asked();
    }
    return std::move(assignments_);
  }

 private:
  bool anywhere(bool holds) const { return all_reduce(lattice_.comm(), holds ? 1 : 0, MPI_MAX) > 0; }

  [[noreturn]] void refuse(const std::string& cause) const {
    throw Error(concat("transport ", name(asked_), " cannot work here: ", cause, "; use transport auto or host"));
  }

  std::unique_ptr<FaceTransport> make(Carrier carrier, const SidePacks& sides) const {
    if (carrier == Carrier::Self) return make_self_transport(sides);
    if (carrier == Carrier::Nccl) return network_.nccl(lattice_, sides);
    return network_.mpi(lattice_, sides, carrier == Carrier::Host ? Transport::Host : Transport::Device);
  }

  void assign_to(Carrier carrier, const SidePacks& sides) { keep({carrier, make(carrier, sides), sides}); }

  void keep(Assignment assignment) {
    if (assignment.sides == SidePacks{}) return;
    for (int side = 0; side < 8; ++side) left_.at(side) -= assignment.sides.at(side);
    assignments_.push_back(std::move(assignment));
  }

  void assign_to_self() {
    SidePacks own = {};
    for (int side = 0; side < 8; ++side) own.at(side) = lattice_.grid().at(side / 2) == 1 ? left_.at(side) : 0;
    assign_to(Carrier::Self, own);
  }

  void assign_within_node() {
    // Ranks on one GPU take turns on it, so there a flag arrives late, and only a request gets them `peer`.
    PeerOffer offer = network_.peer(lattice_, left_, asked_ == Transport::Peer);
    if (asked_ == Transport::Peer && !offer.obstacle.empty()) refuse(offer.obstacle);
    keep({Carrier::Peer, std::move(offer.transport), offer.served});
    if (offer.obstacle.empty() || !network_.gpu || !PeerMemory::available) return;
    // A GPU-aware MPI would try the same IPC that has just failed, and some abort the job then.
    warn(lattice_.comm(),
         concat("some ranks cannot reach the GPU of a neighbour on their node, so those faces take transport host: ",
                offer.obstacle, ". Let each rank see all of the node's GPUs, as with --gpu-bind=none"));
    assign_to(Carrier::Host, offer.missed);
  }

  void assign_as_asked() {
    if (asked_ == Transport::Device && !aware_) {
      const std::string library = build_info().mpi_library;
      if (anywhere(network_.awareness == Awareness::No))
        refuse("it needs a GPU-aware MPI, and " + library + " does not take device buffers");
      warn(lattice_.comm(),
           library + " does not say whether it takes device buffers; if it does not, transport device will crash");
    }
    if (asked_ != Transport::Nccl) return assign_to(asked_ == Transport::Host ? Carrier::Host : Carrier::Device, left_);
    try {
      assign_to(Carrier::Nccl, left_);
    } catch (const Error& error) {
      refuse(error.what());
    }
  }

  // For the sides that are left. Nothing but a trial can tell: without its site's plug-in, NCCL silently takes TCP.
  Carrier fastest() const {
    if (!network_.gpu) return Carrier::Device;
    constexpr double clearly_faster = 0.9;  // so that noise does not decide between equals
    Carrier best = Carrier::Host;
    double best_seconds = HUGE_VAL;
    for (const Carrier carrier : {Carrier::Nccl, Carrier::Device, Carrier::Host}) {
      if (carrier == Carrier::Device && !aware_) continue;
      if (carrier == Carrier::Host && best_seconds == HUGE_VAL) break;  // it has no rival
      const double seconds = trial_seconds(carrier);
      if (seconds >= clearly_faster * best_seconds) continue;
      best = carrier;
      best_seconds = seconds;
    }
    return best;
  }

  // Infinite if the transport cannot serve.
  double trial_seconds(Carrier carrier) const {
    try {
      return try_transport(lattice_, *make(carrier, left_), left_);
    } catch (const NotOffered&) {
      return HUGE_VAL;
    } catch (const Error& error) {
      warn(lattice_.comm(), concat("transport ", name(carrier), " failed its trial, and is not used: ", error.what()));
      return HUGE_VAL;
    }
  }

  const Lattice& lattice_;
  const Network& network_;
  const Transport asked_ = lattice_.options().transport;
  const bool aware_ = !anywhere(network_.awareness != Awareness::Yes);
  SidePacks left_ = {};  // the faces that have no transport yet
  std::vector<Assignment> assignments_;
};

}  // namespace

std::vector<Assignment> assign_transports(const Lattice& lattice, const std::array<std::int64_t, 4>& face_bytes,
                                          const Network& network) {
  return Assigner(lattice, network).assign(face_bytes);
}

// Sums go the way of the faces. A host that is waiting anyway is better served by MPI.
SumsOverRanks choose_sums(const Lattice& lattice) {
  const Transport asked = lattice.options().transport;
  if (asked == Transport::Auto && (!DeviceTraits::gpu || lattice.ranks() == 1)) return {};
  if (asked == Transport::Host || asked == Transport::Device) return {};
  if (!lattice.partitioned(0) && !lattice.partitioned(1) && !lattice.partitioned(2) && !lattice.partitioned(3))
    return {};
  MPI_Comm comm = lattice.comm();
  if (asked == Transport::Auto && ranks_share_a_gpu(rank_infos(comm))) return {};
  const bool one_node = ranks_in(*node_of(comm)) == lattice.ranks();
  const bool nccl_chosen = all_reduce(comm, carriers_used.contains(Carrier::Nccl) ? 1 : 0, MPI_MAX) > 0;
  try {
    if (asked == Transport::Nccl || (!one_node && nccl_chosen)) return {.all_reduce = make_nccl_sum(comm)};
    return {.peers = one_node ? make_peer_sum(comm) : PeerSum()};
  } catch (const NotOffered&) {
    return {};
  } catch (const Error& error) {
    warn(comm, concat("NCCL failed to add a number, so the hosts do the sums: ", error.what()));
    return {};
  }
}

}  // namespace kdslash
