// The storage behind a GaugeField.
#pragma once

#include "algebra/su3.hpp"
#include "kdslash/gauge_field.hpp"
#include "lattice/box.hpp"

namespace kdslash {

// Indexed (mu, site), with sites in natural order.
using LinkView = WideView<Link**>;

struct GaugeField::Data {
  Lattice lattice;
  LinkView links;
  StoredPhases stored_phases = StoredPhases::None;
  bool taken_for_short = false;  // a sign was taken out of one slice, though nothing said that the links are not long
  bool built_in = true;
  std::optional<ChainRecord> chain = std::nullopt;

  // For when the user has written some links.
  void forget_origin() {
    built_in = false;
    chain.reset();
  }
};

// Links that are built from paths of others hold the same signs.
inline GaugeField derived_from(const GaugeField& origin, const GaugeField& links) {
  links.data().stored_phases = origin.stored_phases();
  links.data().built_in = origin.data().built_in;
  return links;
}

// Calls body(mu, site) for each local link.
template <class Body>
void for_each_link(const char* label, const Lattice& lattice, const Body& body) {
  Kokkos::parallel_for(
      label, lightweight(Range(0, 4 * lattice.local_volume())),
      KOKKOS_LAMBDA(std::int64_t i) { body(static_cast<int>(i & 3), static_cast<int>(i >> 2)); });
}

}  // namespace kdslash
