#include "halo/probe.hpp"

#include "core/collective.hpp"
#include "halo/exchange.hpp"
#include "halo/stamps.hpp"

namespace kdslash {
namespace {

void fill(const Space& space, Pack* forward, Pack* backward, std::int64_t packs, int rank, unsigned turn) {
  Kokkos::parallel_for(
      "kdslash::probe::fill", lightweight(Range(space, 0, packs)), KOKKOS_LAMBDA(std::int64_t i) {
        forward[i] = face_stamp(rank, 0, turn, i);
        backward[i] = face_stamp(rank, 1, turn, i);
      });
}

}  // namespace

HaloProbe::HaloProbe(const Lattice& lattice, int axis, std::int64_t face_bytes)
    : lattice_(lattice), axis_(axis), packs_(face_bytes / std::int64_t{sizeof(Pack)}) {
  std::array<std::int64_t, 4> bytes = {};
  bytes.at(axis) = face_bytes;
  exchange_ = std::make_shared<Exchange>(lattice, bytes);
}

void HaloProbe::exchange() {
  const Space& space = exchange_->start(false);
  fill(space, exchange_->outgoing(2 * axis_), exchange_->outgoing(2 * axis_ + 1), packs_, lattice_.rank(), ++turn_);
  exchange_->send();
  exchange_->finish();
}

bool HaloProbe::verified() const {
  double wrong = 0;
  for (const int face : {0, 1}) {
    const int side = 2 * axis_ + face;
    wrong += has_stamps(exchange_->ghost(side), packs_, neighbour_on(lattice_, side), face, turn_) ? 0 : 1;
  }
  return all_reduce(lattice_.comm(), wrong, MPI_SUM) == 0;
}

std::string_view HaloProbe::transport() const { return exchange_->transport_name(axis_); }

void launch_nothing() {
  Kokkos::parallel_for("kdslash::probe::nothing", lightweight(Range(0, 1)), KOKKOS_LAMBDA(std::int64_t /*i*/){});
}

}  // namespace kdslash
