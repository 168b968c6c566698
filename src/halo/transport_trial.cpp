#include "halo/transport_trial.hpp"

#include "core/message.hpp"

namespace kdslash {
namespace {

constexpr int timed_exchanges = 8;

// It differs for every pack of every face, so a face that goes astray is noticed too.
KDSLASH_INLINE Pack stamp(int sender, int receiving_side, std::int64_t pack) {
  return {{{static_cast<std::uint32_t>(sender), static_cast<std::uint32_t>(receiving_side),
            static_cast<std::uint32_t>(pack), ~static_cast<std::uint32_t>(pack)}}};
}

void write_stamps(Pack* face, std::size_t packs, int sender, int receiving_side) {
  Kokkos::parallel_for(
      "kdslash::trial::write", Range(0, packs),
      KOKKOS_LAMBDA(std::int64_t pack) { face[pack] = stamp(sender, receiving_side, pack); });
}

bool has_stamps(const Pack* face, std::size_t packs, int sender, int receiving_side) {
  const auto is_wrong = KOKKOS_LAMBDA(std::int64_t pack) {
    const Pack expected = stamp(sender, receiving_side, pack);
    bool wrong = false;
    for (int word = 0; word < 4; ++word) wrong = wrong || face[pack].words[word] != expected.words[word];
    return wrong ? 1.0 : 0.0;
  };
  return max_over("kdslash::trial::check", static_cast<std::int64_t>(packs), is_wrong) == 0;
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
    if (sides.at(side) > 0 && !has_stamps(transport.buffers(side).ghost, sides.at(side), sender, side))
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
