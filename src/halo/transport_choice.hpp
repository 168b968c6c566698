// Decides which transport serves each side of a rank, and which its sums.
#pragma once

#include <functional>
#include <vector>

#include "core/system.hpp"
#include "halo/carriers.hpp"
#include "halo/transports/transport.hpp"

namespace kdslash {

// What a machine has to offer. Tests replace parts of it with ones that fail.
struct Network {
  bool gpu = DeviceTraits::gpu;
  Awareness awareness = mpi_awareness();
  std::function<decltype(offer_peer_transport)> peer = offer_peer_transport;
  std::function<decltype(make_nccl_transport)> nccl = make_nccl_transport;
  std::function<decltype(make_mpi_transport)> mpi = make_mpi_transport;
};

struct Assignment {
  Carrier carrier;
  std::unique_ptr<FaceTransport> transport;
  SidePacks sides;
};

// Gives each side that has a face to one transport, as the lattice's options ask. `face_bytes` is as for an Exchange.
// Collective, and every rank lists its transports in the same order.
std::vector<Assignment> assign_transports(const Lattice& lattice, const std::array<std::int64_t, 4>& face_bytes,
                                          const Network& network = {});

// For a solver whose operators have their transports. Collective.
SumsOverRanks choose_sums(const Lattice& lattice);

}  // namespace kdslash
