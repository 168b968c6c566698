#include "halo/probe.hpp"

#include "core/collective.hpp"
#include "halo/exchange.hpp"

namespace kdslash {
namespace {

KDSLASH_INLINE Pack pattern(int rank, int face, unsigned turn, std::int64_t index) {
  return {{{static_cast<unsigned>(rank), static_cast<unsigned>(face), turn, static_cast<unsigned>(index)}}};
}

void fill(const Space& space, Pack* forward, Pack* backward, std::int64_t packs, int rank, unsigned turn) {
  Kokkos::parallel_for(
      "kdslash::probe::fill", lightweight(Range(space, 0, packs)), KOKKOS_LAMBDA(std::int64_t i) {
        forward[i] = pattern(rank, 0, turn, i);
        backward[i] = pattern(rank, 1, turn, i);
      });
}

double wrong_words(const Pack* ghost, std::int64_t packs, int rank, int face, unsigned turn) {
  return max_over(
      "kdslash::probe::check", packs, KOKKOS_LAMBDA(std::int64_t i) {
        double wrong = 0;
        for (int k = 0; k < 4; ++k) wrong += ghost[i].words[k] == pattern(rank, face, turn, i).words[k] ? 0 : 1;
        return wrong;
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
  for (const int face : {0, 1})
    wrong +=
        wrong_words(exchange_->ghost(2 * axis_ + face), packs_, neighbour_on(lattice_, 2 * axis_ + face), face, turn_);
  return all_reduce(lattice_.comm(), wrong, MPI_SUM) == 0;
}

std::string_view HaloProbe::transport() const { return exchange_->transport_name(axis_); }

void launch_nothing() {
  Kokkos::parallel_for("kdslash::probe::nothing", lightweight(Range(0, 1)), KOKKOS_LAMBDA(std::int64_t /*i*/){});
}

}  // namespace kdslash
