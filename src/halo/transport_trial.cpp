#include "halo/transport_trial.hpp"

#include "core/message.hpp"
#include "halo/stamps.hpp"

namespace kdslash {
namespace {

constexpr int timed_exchanges = 8;
constexpr unsigned trial_turn = 1;  // not 0, which a new buffer may hold

void write_stamps(Pack* face, std::size_t packs, int sender, int receiving_side) {
  Kokkos::parallel_for(
      "kdslash::trial::write", Range(0, packs),
      KOKKOS_LAMBDA(std::int64_t pack) { face[pack] = face_stamp(sender, receiving_side, trial_turn, pack); });
}

void exchange_stamps(const Lattice& lattice, FaceTransport& transport, const SidePacks& sides) {
  if (sides == SidePacks{}) return;
  const Packing packing;
  transport.start(packing);
  for (int side = 0; side < 8; ++side) {
    if (sides.at(side) > 0) write_stamps(transport.buffers(side).outgoing, sides.at(side), lattice.rank(), side ^ 1);
  }
  transport.send(packing);
  transport.finish(packing);
  transport.await();
}

void check_ghosts(const Lattice& lattice, const FaceTransport& transport, const SidePacks& sides) {
  for (int side = 0; side < 8; ++side) {
    const int sender = neighbour_on(lattice, side);
    if (sides.at(side) > 0 && !has_stamps(transport.buffers(side).ghost, sides.at(side), sender, side, trial_turn))
      throw Error(concat("a face from rank ", sender, " arrived wrong at rank ", lattice.rank()));
  }
}

}  // namespace

double try_transport(const Lattice& lattice, FaceTransport& transport, const SidePacks& sides) try {
  // The first exchange makes the connections, so it is not timed.
  agree(lattice.comm(), "", [&] {
    exchange_stamps(lattice, transport, sides);
    check_ghosts(lattice, transport, sides);
  });
  const Kokkos::Timer timer;
  double seconds = 0;
  agree(lattice.comm(), "", [&] {
    for (int i = 0; i < timed_exchanges; ++i) exchange_stamps(lattice, transport, sides);
    seconds = timer.seconds() / timed_exchanges;
  });
  return all_reduce(lattice.comm(), seconds, MPI_MAX);
} catch (const Error& error) {
  transport.abandon(error.what());
  throw;
}

}  // namespace kdslash
