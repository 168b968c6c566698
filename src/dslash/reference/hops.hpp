// The reference's hopping terms. Each result is computed at a site when asked for, from the input at its neighbours.
#pragma once

#include "kdslash/operator.hpp"
#include "reference/site.hpp"

namespace kdslash::reference {

// Links, with the lattice that they span.
struct Connection {
  Extents extents;
  TimeBoundary time_boundary;
  LinkField links;
  std::array<double, 4> boundary_phase = {};
  double anisotropy = 1;

  // psi(x + step) carried to x by one link of that length, with the factors of the boundaries and the anisotropy.
  Vector apply_link(const Field& psi, const Coordinates& x, Step step) const;
};

Field wilson_hop(const Connection& connection, Dagger dagger, const Field& psi);
// The staggered terms whose links span `length` sites.
Field staggered_hop(const Connection& connection, int length, Dagger dagger, const Field& psi);
Field covariant_hop(const Connection& connection, int direction, Dagger dagger, const Field& psi);

}  // namespace kdslash::reference
