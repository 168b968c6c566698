// The storage behind a GaugeField.
#pragma once

#include "algebra/su3.hpp"
#include "kdslash/gauge_field.hpp"
#include "lattice/box.hpp"

namespace kdslash {

// Indexed (mu, site), with sites in natural order.
using LinkView = View<Link**>;

struct GaugeField::Data {
  Lattice lattice;
  LinkView links;
};

// Calls body(mu, site) for each local link.
template <class Body>
void for_each_link(const char* label, const Lattice& lattice, const Body& body) {
  Kokkos::parallel_for(
      label, lightweight(Range(0, 4 * lattice.local_volume())),
      KOKKOS_LAMBDA(std::int64_t i) { body(static_cast<int>(i & 3), static_cast<int>(i >> 2)); });
}

}  // namespace kdslash
