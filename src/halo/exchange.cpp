#include "halo/exchange.hpp"

#include <algorithm>
#include <numeric>

#include "core/message.hpp"
#include "kdslash/operator.hpp"

namespace kdslash {

Exchange::Exchange(const Lattice& lattice, const std::array<std::int64_t, 4>& face_bytes) : lattice_(lattice) {
  const Transport choice = lattice.options().transport;
  const auto refuse = [&](const std::string& cause) {
    throw Error(concat("transport ", name(choice), " cannot work here: ", cause, "; use transport auto or host"));
  };
  const auto anywhere = [&](bool holds) { return all_reduce(lattice.comm(), holds ? 1 : 0, MPI_MAX) > 0; };
  const bool aware = !anywhere(mpi_awareness() != Awareness::Yes);
  if (choice == Transport::Device && !aware) {
    const std::string library = build_info().mpi_library;
    if (anywhere(mpi_awareness() == Awareness::No))
      refuse("it needs a GPU-aware MPI, and " + library + " does not take device buffers");
    warn(lattice.comm(),
         library + " does not say whether it takes device buffers; if it does not, transport device will crash");
  }
  const bool pinned = choice == Transport::Host || (!aware && choice != Transport::Device);
  const double bytes = 4 * std::accumulate(face_bytes.begin(), face_bytes.end(), 0.0);
  require_memory(lattice.comm(), bytes, "the halo", pinned ? bytes : 0);

  SidePacks left = {};
  SidePacks own = {};
  for (int side = 0; side < 8; ++side) {
    left.at(side) = (face_bytes.at(side / 2) + sizeof(Pack) - 1) / sizeof(Pack);
    if (choice == Transport::Auto && lattice.grid().at(side / 2) == 1) own.at(side) = left.at(side);
  }
  add(Kind::Self, make_self_transport(own), own, left);
  const bool chooses = choice == Transport::Auto || choice == Transport::Peer;
  if (chooses && left != SidePacks{}) {
    // Ranks on one GPU take turns on it, so there a flag arrives late.
    PeerOffer offer = offer_peer_transport(lattice, left, choice == Transport::Peer);
    if (choice == Transport::Peer && !offer.obstacle.empty()) refuse(offer.obstacle);
    add(Kind::Peer, std::move(offer.transport), offer.served, left);
  }
  if (choice == Transport::Nccl || (chooses && anywhere(left != SidePacks{}))) {
    try {
      add(Kind::Nccl, make_nccl_transport(lattice, left), SidePacks(left), left);
    } catch (const Error& error) {
      if (choice == Transport::Nccl) refuse(error.what());
    }
  }
  if (left == SidePacks{}) return;
  add(pinned ? Kind::Host : Kind::Device,
      make_mpi_transport(lattice, left, pinned ? Transport::Host : Transport::Device), SidePacks(left), left);
}

void Exchange::add(Kind kind, std::unique_ptr<FaceTransport> transport, const SidePacks& served, SidePacks& left) {
  if (served == SidePacks{}) return;
  for (int side = 0; side < 8; ++side) {
    if (served.at(side) == 0) continue;
    serving_.at(side) = transport.get();
    kinds_.at(side) = kind;
    left.at(side) = 0;
  }
  transports_.push_back(std::move(transport));
}

std::string_view Exchange::transport_name(int axis) const {
  constexpr std::array names = {"none", "self", "peer", "nccl", "device", "host"};
  return names.at(static_cast<std::size_t>(std::max(kinds_.at(2 * axis), kinds_.at(2 * axis + 1))));
}

bool Exchange::direct() const { return std::ranges::all_of(transports_, &FaceTransport::direct); }

const Space& Exchange::start(bool beside) {
  packing_ = {beside ? side_instance(0) : Space(), beside};
  if (beside) {
    // The field to pack must be complete, and the last exterior pass done with the ghosts.
    input_ready_.record(Space());
    input_ready_.hold(packing_.space);
  }
  for (const auto& transport : transports_) transport->start(packing_);
  return packing_.space;
}

void Exchange::send() {
  for (const auto& transport : transports_) transport->send(packing_);
  if (std::ranges::any_of(transports_, &FaceTransport::needs_polling)) poller_ = std::this_thread::get_id();
}

void Exchange::poll() {
  // A poll costs several microseconds.
  constexpr std::chrono::microseconds interval(200);
  if (poller_ != std::this_thread::get_id() || std::chrono::steady_clock::now() < next_poll_) return;
  for (const auto& transport : transports_) transport->poll();
  next_poll_ = std::chrono::steady_clock::now() + interval;
}

// MPI goes first, because its messages move only while it is called.
void Exchange::finish() {
  poller_ = {};
  for (auto transport = transports_.rbegin(); transport != transports_.rend(); ++transport)
    (*transport)->finish(packing_);
  if (!packing_.beside) return;
  packed_.record(packing_.space);
  packed_.hold(Space());
}

void check_transport(const Lattice& lattice) {
  std::array<std::int64_t, 4> bytes = {};
  for (int axis = 0; axis < 4; ++axis) bytes.at(axis) = lattice.partitioned(axis) ? sizeof(Pack) : 0;
  if (std::ranges::max(bytes) > 0) const Exchange trial(lattice, bytes);
}

}  // namespace kdslash
