// The choice of an interior pass's launch shape: by rule of thumb, or by timing.
#pragma once

#include <functional>

#include "kdslash/operator.hpp"
#include "lattice/site_order.hpp"

namespace kdslash {

// A launch's choices, none of which changes a result.
struct LaunchShape {
  int groups_per_team;  // each with all its slices
  Blocking blocking;

  bool operator==(const LaunchShape&) const = default;
  std::array<int, 6> numbers() const {
    const auto& [brick, slab] = blocking;
    return {groups_per_team, brick[0], brick[1], brick[2], slab[0], slab[1]};
  }
};

// What the best shape depends on.
struct LaunchCase {
  Point cell;
  int slices;       // or batches of them
  int group_bytes;  // of the input, all slices
  int max_groups;   // in a team
  Precision precision = Precision::Double;
  int batch = 1;
};

LaunchShape default_shape(const LaunchCase& launch);

// The best that a search finds, given the time of each shape that it tries.
LaunchShape fastest_shape(const LaunchCase& launch, const std::function<double(const LaunchShape&)>& seconds);

// Whether the kernel can run with this shape.
bool fits(const LaunchShape& shape, const LaunchCase& launch);

// The tuner's choice for `key`, found if need be by timing `run`, which must be safe to repeat. Every rank gets the
// same shape. Collective.
LaunchShape tuned_shape(const Tuner& tuner, MPI_Comm comm, const std::string& key, const LaunchCase& launch,
                        const std::function<void(const LaunchShape&)>& run);

}  // namespace kdslash
