// Decides, once for a lattice, which transport serves each side of a rank, and which its sums.
#pragma once

#include <functional>
#include <vector>

#include "core/system.hpp"
#include "halo/transports/transport.hpp"
#include "lattice/routes.hpp"

namespace kdslash {

// What a machine has to offer. Tests replace parts of it with ones that fail.
struct Network {
  bool gpu = DeviceTraits::gpu;
  Awareness awareness = mpi_awareness();
  std::function<decltype(offer_peer_transport)> peer = offer_peer_transport;
  std::function<decltype(make_nccl_transport)> nccl = make_nccl_transport;
  std::function<decltype(make_mpi_transport)> mpi = make_mpi_transport;
};

// These choose at their first call on a lattice, as its options ask. Collective.
const Lattice::Routes& routes_of(const Lattice& lattice, const Network& network = {});
const SumsOverRanks& sums_of(const Lattice& lattice);

// For the sides of `packs` that the lattice's routes give to this carrier; null if there are none. Collective.
std::unique_ptr<FaceTransport> make_transport(const Lattice& lattice, Carrier carrier, SidePacks packs,
                                              const Network& network = {});

}  // namespace kdslash
