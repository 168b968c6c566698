#include "halo/link_exchange.hpp"

namespace kdslash {
namespace {

// Between the layers of sites at two coordinates along an axis, and two buffers.
template <bool packs>
void move_layers(const Space& space, const LinkHalo& halo, int mu, int axis, int first, Pack* first_buffer, int second,
                 Pack* second_buffer) {
  Kokkos::parallel_for(
      "kdslash::link_exchange", lightweight(Range(space, 0, 2 * halo.layer_sites(axis))),
      KOKKOS_LAMBDA(std::int64_t i) {
        Link& link = halo.at(halo.in_layer(axis, i % 2 == 0 ? first : second, static_cast<int>(i / 2)), mu);
        Link& sent = reinterpret_cast<Link*>(i % 2 == 0 ? first_buffer : second_buffer)[i / 2];
        (packs ? sent : link) = packs ? link : sent;
      });
}

}  // namespace

LinkExchange::LinkExchange(const GaugeField& gauge) : halo_(gauge, 1) {
  for (int axis = 0; axis < 4; ++axis) {
    std::array<std::int64_t, 4> bytes = {};
    bytes.at(axis) = halo_.layer_sites(axis) * std::int64_t{sizeof(Link)};
    if (gauge.lattice().partitioned(axis)) exchanges_.at(axis).emplace(gauge.lattice(), bytes);
  }
}

// One axis after another, so that each passes on the corners that it has received.
void LinkExchange::refresh(int mu) {
  for (int axis = 0; axis < 4; ++axis) {
    if (!exchanges_.at(axis)) continue;
    Exchange& exchange = *exchanges_.at(axis);
    const int extent = halo_.extents()[axis];
    const Space& space = exchange.start(false);
    move_layers<true>(space, halo_, mu, axis, 0, exchange.outgoing(2 * axis), extent - 1,
                      exchange.outgoing(2 * axis + 1));
    exchange.send();
    exchange.finish();
    move_layers<false>(Space(), halo_, mu, axis, extent, exchange.ghost(2 * axis), -1, exchange.ghost(2 * axis + 1));
  }
}

}  // namespace kdslash
