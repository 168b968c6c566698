// What gauge and fermion fields share when they exchange sites with the host.
#pragma once

#include <complex>
#include <span>

#include "algebra/complex.hpp"
#include "core/misuse.hpp"
#include "kdslash/lattice.hpp"

namespace kdslash {

// Kernels number a rank's sites and records with 32 bits.
inline void require_indexable(const Lattice& lattice, int per_site) {
  constexpr std::int64_t limit = (std::int64_t{1} << 31) - (1 << 20);
  if (lattice.local_volume() <= limit / per_site) return;
  throw Error(concat("a rank's part of lattice ", to_string(lattice.global()), " has ", lattice.local_volume(),
                     " sites, but at most ", limit / per_site, " fit one field; use more ranks"));
}

// The number of sites that `numbers` values fill, if they are whole and local.
inline std::int64_t checked_sites(const Lattice& lattice, std::int64_t first_site, std::size_t numbers, int per_site) {
  const auto sites = static_cast<std::int64_t>(numbers / per_site);
  if (numbers % per_site == 0 && first_site >= 0 && first_site <= lattice.local_volume() - sites) return sites;
  throw Error(concat(numbers, " numbers from local site ", first_site, " on do not fit ", lattice.local_volume(),
                     " sites of ", per_site, " numbers"));
}

// The local number of each global site on the device, or -1 where another rank holds it.
inline View<std::int64_t*> local_sites(const Lattice& lattice, std::span<const Coordinates> sites) {
  const auto numbers = mapped(sites, [&](const Coordinates& site) {
    if (!std::ranges::equal(site, lattice.global(), [](int x, int extent) { return x >= 0 && x < extent; }))
      throw Error(concat("site ", to_string(site), " is outside lattice ", to_string(lattice.global())));
    return lattice.local_site(site).value_or(-1);
  });
  return to_device("kdslash::gather::sites", numbers.data(), numbers.size());
}

// Host arrays of complex numbers are moved as doubles, which ask for no more alignment than they have.
inline void upload(void* device, std::span<const std::complex<double>> host) {
  copy_to_device(static_cast<double*>(device), reinterpret_cast<const double*>(host.data()), 2 * host.size());
}

inline void download(std::span<std::complex<double>> host, const void* device) {
  copy_to_host(reinterpret_cast<double*>(host.data()), static_cast<const double*>(device), 2 * host.size());
}

// Joins buffers in which each rank has filled its own sites and left zeros elsewhere.
inline std::vector<std::complex<double>> merge_ranks(const Lattice& lattice, const void* device, std::size_t numbers) {
  std::vector<std::complex<double>> values(numbers);
  download(values, device);
  sum_in_place(lattice.comm(), values.data(), 2 * numbers);
  return values;
}

}  // namespace kdslash
