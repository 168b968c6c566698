#include "check/link_copy.hpp"

#include "check/sample.hpp"
#include "core/waiting.hpp"

namespace kdslash {

void LinkCopy::want(const Coordinates& x) {
  const Lattice& lattice = gauge_.lattice();
  Coordinates places = {};
  Coordinates within = {};
  for (int axis = 0; axis < 4; ++axis) {
    const int distance = reference::shifted(lattice.global(), x, {axis, -lattice.origin()[axis]})[axis];
    places[axis] = distance / lattice.local()[axis];
    within[axis] = distance % lattice.local()[axis];
  }
  wanted_[places].insert(reference::site_index(lattice.local(), within));
}

reference::LinkField LinkCopy::field() {
  return [this, extents = gauge_.lattice().global()](const Coordinates& x, int mu) {
    if (fetched_) return links_.at(reference::site_index(extents, x))[mu];
    want(x);
    return reference::ColourMatrix::identity();
  };
}

void LinkCopy::want_surroundings(int reach) {
  const Lattice& lattice = gauge_.lattice();
  Extents box = {};
  for (int axis = 0; axis < 4; ++axis) box[axis] = std::min(lattice.local()[axis] + 2 * reach, lattice.global()[axis]);
  for (std::int64_t site = 0; site < volume(box); ++site) {
    Coordinates x = reference::site_coordinates(box, site);
    for (int axis = 0; axis < 4; ++axis) x[axis] += lattice.origin()[axis] - reach;
    want(x);
  }
}

void LinkCopy::fetch() {
  const Lattice& lattice = gauge_.lattice();
  for (const auto& [places, wanted] : std::exchange(wanted_, {})) {
    const std::vector<std::int64_t> sites(wanted.begin(), wanted.end());
    reference::Vector values = read_sites(sites, GaugeField::numbers_per_site,
                                          [&](std::int64_t first, reference::Vector& run) { gauge_.read(first, run); });
    for (int axis = 0; axis < 4; ++axis) {
      if (places[axis] == 0) continue;
      watched(MPI_Sendrecv_replace, values.data(), static_cast<int>(2 * values.size()), MPI_DOUBLE,
              lattice.neighbour(axis, -places[axis]), 0, lattice.neighbour(axis, places[axis]), 0, lattice.comm(),
              MPI_STATUS_IGNORE);
    }
    auto next = values.begin();
    for (const std::int64_t site : sites) {
      Coordinates x = lattice.global_coordinates(site);
      for (int axis = 0; axis < 4; ++axis)
        x = reference::shifted(lattice.global(), x, {axis, places[axis] * lattice.local()[axis]});
      for (reference::ColourMatrix& link : links_[reference::site_index(lattice.global(), x)]) {
        for (auto& element : link.elements) element = *next++;
      }
    }
  }
  fetched_ = true;
}

}  // namespace kdslash
