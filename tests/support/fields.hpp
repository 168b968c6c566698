// Lattices and fields for tests, and their copies on the host.
#pragma once

#include <cstddef>
#include <span>

#include "support/cases.hpp"

namespace kdslash::test {

inline Lattice lattice_of_parts(const Extents& local, const Extents& grid, LatticeOptions options = {}) {
  options.grid = grid;
  return {MPI_COMM_WORLD, {local[0] * grid[0], local[1] * grid[1], local[2] * grid[2], local[3] * grid[3]}, options};
}

// All ranks in a row.
inline Extents grid_along(int axis) {
  Extents grid = {1, 1, 1, 1};
  grid.at(axis) = world_ranks();
  return grid;
}

inline std::vector<Coordinates> all_sites(const Extents& extents) {
  std::vector<Coordinates> sites(volume(extents));
  for (std::int64_t i = 0; i < std::ssize(sites); ++i) sites[i] = reference::site_coordinates(extents, i);
  return sites;
}

// The global coordinates of this rank's sites, in natural order.
inline std::vector<Coordinates> local_sites(const Lattice& lattice) {
  std::vector<Coordinates> sites(lattice.local_volume());
  for (std::int64_t i = 0; i < std::ssize(sites); ++i) sites[i] = lattice.global_coordinates(i);
  return sites;
}

// The whole lattice as [site, slice, spin, colour], on every rank.
inline Vector values_of(const FermionField& field) { return field.gather(all_sites(field.lattice().global())); }

inline Vector values_of(const Extents& extents, const reference::Field& field) {
  Vector values;
  for (const Coordinates& x : all_sites(extents)) {
    const Vector site = field(x);
    values.insert(values.end(), site.begin(), site.end());
  }
  return values;
}

inline reference::Field host_field(const FermionField& field) {
  return [extents = field.lattice().global(), values = values_of(field)](const Coordinates& x) {
    const std::int64_t size = std::ssize(values) / volume(extents);
    const auto first = values.begin() + reference::site_index(extents, x) * size;
    return Vector(first, first + size);
  };
}

inline reference::LinkField host_links(const GaugeField& gauge) {
  const Extents extents = gauge.lattice().global();
  const auto values = std::make_shared<const Vector>(gauge.gather(all_sites(extents)));
  return [extents, values](const Coordinates& x, int mu) {
    ColourMatrix link;
    std::copy_n(values->begin() + 9 * (4 * reference::site_index(extents, x) + mu), 9, link.elements.begin());
    return link;
  };
}

inline void assign(FermionField& field, const reference::Field& source) {
  const Lattice& lattice = field.lattice();
  const std::ptrdiff_t numbers = field.shape().numbers_per_slice();
  std::vector<Vector> slices(field.shape().slices);
  for (std::int64_t site = 0; site < lattice.local_volume(); ++site) {
    const Vector values = source(lattice.global_coordinates(site));
    for (int s = 0; s < field.shape().slices; ++s) {
      slices[s].insert(slices[s].end(), values.begin() + s * numbers, values.begin() + (s + 1) * numbers);
    }
  }
  for (int s = 0; s < field.shape().slices; ++s) field.write(s, 0, slices[s]);
}

inline void assign(GaugeField& gauge, const reference::LinkField& source) {
  Vector values;
  for (std::int64_t link = 0; link < 4 * gauge.lattice().local_volume(); ++link) {
    const ColourMatrix matrix = source(gauge.lattice().global_coordinates(link / 4), static_cast<int>(link % 4));
    values.insert(values.end(), matrix.elements.begin(), matrix.elements.end());
  }
  gauge.write(0, values);
}

inline GaugeField make_gauge(const Lattice& lattice, const reference::LinkField& source) {
  GaugeField gauge(lattice);
  assign(gauge, source);
  return gauge;
}

inline FermionField random_field(const Operator& dirac, std::uint64_t seed = field_seed, Sites sites = Sites::All) {
  FermionField field = dirac.make_field(sites);
  fill_random(field, seed);
  return field;
}

// The output starts as noise, so that a site left unwritten shows.
inline FermionField applied(const Operator& dirac, const FermionField& in, Variant variant, Sites sites = Sites::All) {
  FermionField out = random_field(dirac, field_seed + 100, sites);
  dirac.apply(out, in, variant.form, variant.dagger);
  return out;
}

}  // namespace kdslash::test
