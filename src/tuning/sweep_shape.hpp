// The order in which one kernel makes both hops of a Schur form. operators/kernels/sweep_kernel.hpp says why it does.
//
// Each hop is cut into *shares* of consecutive items, one for a team. A *plane* is the sites of one z and t. The first
// hop takes a slab of planes through all t before the next slab, and a share of the second follows once the first has
// done its own planes and their neighbours.
#pragma once

#include "tuning/launch_shape.hpp"

namespace kdslash {

// Choices, none of which changes a result.
struct SweepShape {
  int groups_per_team;
  int slab;  // in planes
  int lag;   // shares of the first hop by which one of the second is held back further, so that it seldom has to wait

  bool operator==(const SweepShape&) const = default;
};

// What a team does.
struct alignas(16) SweepTask {
  int share;
  int second;  // 1 for the second hop
  int first_plane;
  int planes;  // that the share touches: 1 or 2
};

// In a LaunchCase of a sweep, `group_bytes` are all that both hops move for a site. It pays on lattices that are larger
// than the cache.
bool pays_to_sweep(const LaunchCase& launch);
SweepShape default_sweep(const LaunchCase& launch);
// As tuned_shape.
SweepShape tuned_sweep(const Tuner& tuner, MPI_Comm comm, const std::string& key, const LaunchCase& launch,
                       const std::function<void(const SweepShape&)>& run);

// In the order in which they start. Each comes after all that it waits for.
std::vector<SweepTask> sweep_tasks(const Point& extents, const SweepShape& shape);

// Number 0 is the plane itself, and the others lie beside it along z and t.
inline constexpr int planes_around = 5;
KDSLASH_INLINE int plane_around(int plane, int number, int extent_z, int extent_t) {
  const int z = plane % extent_z + (number == 1 ? 1 : number == 2 ? extent_z - 1 : 0);
  const int t = plane / extent_z + (number == 3 ? 1 : number == 4 ? extent_t - 1 : 0);
  return (z < extent_z ? z : z - extent_z) + extent_z * (t < extent_t ? t : t - extent_t);
}

}  // namespace kdslash
