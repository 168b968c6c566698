// The sites at which a result is checked.
//
// Every rank checks sites of its own, at the same places within its part of the lattice. So all ranks need the same
// links from their neighbours, and can exchange them without asking for them.
#pragma once

#include <algorithm>
#include <random>
#include <set>

#include "kdslash/fermion_field.hpp"
#include "reference/site.hpp"

namespace kdslash {

inline bool holds(Sites sites, const Coordinates& x) {
  return sites == Sites::All || reference::is_even(x) == (sites == Sites::Even);
}

// The numbers of a rank's sites of the parities asked for, rising.
inline std::vector<std::int64_t> all_local_sites(const Extents& local, Sites sites) {
  std::vector<std::int64_t> result;
  for (std::int64_t site = 0; site < volume(local); ++site) {
    if (holds(sites, reference::site_coordinates(local, site))) result.push_back(site);
  }
  return result;
}

// Up to 48 of those: the rank's 16 corners, which include its last site; one on each of its faces; one inside, if the
// extents leave any room; and the rest at random. A site of the wrong parity gives way to a neighbour.
inline std::vector<std::int64_t> sample_sites(const Extents& local, Sites sites, std::uint64_t seed) {
  std::set<std::int64_t> chosen;
  const auto choose = [&](Coordinates x, int free_axis) {
    if (!holds(sites, x)) x.at(free_axis) ^= 1;
    chosen.insert(reference::site_index(local, x));
  };
  std::mt19937_64 random(seed);
  const auto anywhere = [&] {
    return reference::site_coordinates(local, static_cast<std::int64_t>(random() % volume(local)));
  };

  for (unsigned corner = 0; corner < 16; ++corner) {
    Coordinates x = {};
    for (int axis = 0; axis < 4; ++axis) x[axis] = (corner >> axis & 1U) != 0 ? local[axis] - 1 : 0;
    choose(x, 0);
  }
  for (int axis = 0; axis < 4; ++axis) {
    for (const int face : {0, local[axis] - 1}) {
      Coordinates x = anywhere();
      x[axis] = face;
      choose(x, (axis + 1) % 4);
    }
  }
  Coordinates middle = {local[0] / 2, local[1] / 2, local[2] / 2, local[3] / 2};
  if (!holds(sites, middle)) --middle[0];
  choose(middle, 0);
  const auto wanted = static_cast<std::size_t>(std::min<std::int64_t>(48, volume(local) / 2));
  while (chosen.size() < wanted) choose(anywhere(), 0);
  return {chosen.begin(), chosen.end()};
}

// Copies the values of some rising local sites, `numbers` each, through read(first site, values) of a field. Sites that
// lie close together share a call.
template <class Read>
reference::Vector read_sites(const std::vector<std::int64_t>& sites, std::int64_t numbers, const Read& read) {
  constexpr std::int64_t max_gap = 64;
  constexpr std::int64_t max_run = 4096;
  reference::Vector values;
  reference::Vector run;
  for (std::size_t first = 0, end = 0; first < sites.size(); first = end) {
    ++end;
    while (end < sites.size() && sites[end] - sites[end - 1] <= max_gap && sites[end] - sites[first] < max_run) ++end;
    run.resize((sites[end - 1] - sites[first] + 1) * numbers);
    read(sites[first], run);
    for (std::size_t i = first; i < end; ++i)
      std::copy_n(run.begin() + (sites[i] - sites[first]) * numbers, numbers, std::back_inserter(values));
  }
  return values;
}

}  // namespace kdslash
