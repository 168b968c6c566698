// Exchanges faces of known content, to see that they arrive and how fast: in a probe, and in the trial of a transport.
#include "halo/probe.hpp"

#include "core/message.hpp"
#include "halo/exchange.hpp"

namespace kdslash {
namespace {

// It differs for every pack of every face, so one that goes astray or is stale is noticed too. `face` is the
// receiver's.
KDSLASH_INLINE Pack face_stamp(int sender, int face, unsigned turn, std::int64_t index) {
  return {{{static_cast<unsigned>(sender), static_cast<unsigned>(face), turn, static_cast<unsigned>(index)}}};
}

// The buffers of each side, and their sizes.
struct Sides {
  Array<SideBuffers, 8> buffers;
  Array<std::int64_t, 8> packs;

  Sides(const auto& transport, const SidePacks& sizes) {
    for (int side = 0; side < 8; ++side) {
      packs[side] = static_cast<std::int64_t>(sizes.at(side));
      buffers[side] = packs[side] > 0 ? transport.buffers(side) : SideBuffers();
    }
  }
};

void write_stamps(const Space& space, const Sides& sides, int rank, unsigned turn) {
  Kokkos::parallel_for(
      "kdslash::probe::fill", lightweight(Range(space, 0, *std::max_element(&sides.packs[0], &sides.packs[0] + 8))),
      KOKKOS_LAMBDA(std::int64_t i) {
        for (int side = 0; side < 8; ++side) {
          if (i < sides.packs[side]) sides.buffers[side].outgoing[i] = face_stamp(rank, side ^ 1, turn, i);
        }
      });
}

// A neighbour whose face has not arrived as it was written, if there is one.
std::optional<int> wrong_sender(const Lattice& lattice, const Sides& sides, unsigned turn) {
  for (int side = 0; side < 8; ++side) {
    const int sender = neighbour_on(lattice, side);
    const Pack* const ghost = sides.buffers[side].ghost;
    const auto wrong = KOKKOS_LAMBDA(std::int64_t i) {
      return ghost[i / 4].words[i % 4] == face_stamp(sender, side, turn, i / 4).words[i % 4] ? 0.0 : 1.0;
    };
    if (max_over("kdslash::probe::check", 4 * sides.packs[side], wrong) > 0) return sender;
  }
  return std::nullopt;
}

}  // namespace

double try_transport(const Lattice& lattice, FaceTransport& transport, const SidePacks& sides) try {
  constexpr int timed_exchanges = 8;
  constexpr unsigned turn = 1;  // not 0, which a new buffer may hold
  const auto exchange = [&] {
    if (sides == SidePacks{}) return;
    transport.start();
    write_stamps(Space(), {transport, sides}, lattice.rank(), turn);
    transport.send(Space());
    transport.finish();
    transport.await();
  };
  // The first exchange makes the connections, so it is not timed.
  agree(lattice.comm(), "", [&] {
    exchange();
    if (const auto sender = wrong_sender(lattice, {transport, sides}, turn))
      throw Error(concat("a face from rank ", *sender, " arrived wrong at rank ", lattice.rank()));
  });
  const Kokkos::Timer timer;
  agree(lattice.comm(), "", [&] {
    for (int i = 0; i < timed_exchanges; ++i) exchange();
  });
  return all_reduce(lattice.comm(), timer.seconds() / timed_exchanges, MPI_MAX);
} catch (const Error& error) {
  transport.abandon(error.what());
  throw;
}

HaloProbe::HaloProbe(const Lattice& lattice, int axis, std::int64_t face_bytes) : lattice_(lattice), axis_(axis) {
  std::array<std::int64_t, 4> bytes = {};
  bytes.at(axis) = face_bytes;
  exchange_ = std::make_shared<Exchange>(lattice, bytes);
}

void HaloProbe::exchange() {
  const Space& space = exchange_->start(false);
  write_stamps(space, {*exchange_, exchange_->packs()}, lattice_.rank(), ++turn_);
  exchange_->send();
  exchange_->finish();
}

bool HaloProbe::verified() const {
  return ranks_where(lattice_.comm(), wrong_sender(lattice_, {*exchange_, exchange_->packs()}, turn_).has_value())
      .empty();
}

std::string_view HaloProbe::transport() const { return exchange_->transport_name(axis_); }

void launch_nothing() {
  Kokkos::parallel_for("kdslash::probe::nothing", lightweight(Range(0, 1)), KOKKOS_LAMBDA(std::int64_t /*i*/){});
}

}  // namespace kdslash
