#include "halo/link_halo.hpp"

#include <algorithm>

#include "core/system.hpp"
#include "core/waiting.hpp"

namespace kdslash {
namespace {

constexpr int sites_per_message = 4096;  // keeps the buffers small beside the field

void pack_layer(const LinkView& buffer, const LinkHalo& halo, int axis, int coordinate, int first, int sites) {
  Kokkos::parallel_for(
      "kdslash::link_halo::pack", Range(0, std::int64_t{4} * sites), KOKKOS_LAMBDA(std::int64_t i) {
        buffer(i & 3, i >> 2) =
            halo(halo.in_layer(axis, coordinate, first + static_cast<int>(i >> 2)), static_cast<int>(i & 3));
      });
}

}  // namespace

LinkHalo::LinkHalo(const GaugeField& gauge, int depth)
    : links_(gauge.data().links), extents_(to_point(gauge.lattice().local())) {
  const Lattice& lattice = gauge.lattice();
  int sites = 0;
  for (int axis = 0; axis < 4; ++axis) {
    depth_ = depth_.with(axis, lattice.partitioned(axis) ? depth : 0);
    starts_ = starts_.with(axis, sites);
    sites += 2 * depth_[axis] * layer_sites(axis);
  }
  if (sites == 0) return;
  require_memory(lattice.comm(), 4.0 * sizeof(Link) * sites, "the halo of the gauge field");
  shells_ = LinkView(uninitialised("kdslash::link_halo"), 4, sites);

  const LinkView buffer(uninitialised("kdslash::link_halo::buffer"), 4, std::min(sites, sites_per_message));
  std::vector<Link> host(buffer.size());

  // Each axis passes on the shells of those before it, which fills the corners.
  for (int axis = 0; axis < 4; ++axis) {
    const int layer = layer_sites(axis);
    for (int i = 0; i < 2 * depth_[axis]; ++i) {
      const int from = i < depth ? -1 : 1;
      for (int first = 0; first < layer; first += sites_per_message) {
        const int count = std::min(layer - first, sites_per_message);
        pack_layer(buffer, *this, axis, i - depth + (i < depth ? extents_[axis] : 0), first, count);
        copy_to_host(host.data(), buffer.data(), std::size_t{4} * count);
        watched(MPI_Sendrecv_replace, host.data(), 72 * count, MPI_DOUBLE, lattice.neighbour(axis, -from), 0,
                lattice.neighbour(axis, from), 0, lattice.comm(), MPI_STATUS_IGNORE);
        copy_to_device(&shells_.data()[std::int64_t{4} * (starts_[axis] + i * layer + first)], host.data(),
                       std::size_t{4} * count);
      }
    }
  }
}

}  // namespace kdslash
