#include "tuning/launch_shape.hpp"

#include <algorithm>
#include <cmath>

namespace kdslash {
namespace {

// The largest divisor of `length` that is a multiple of `unit` and at most `limit`; else `unit`.
int divisor_below(int length, double limit, int unit = 1) {
  int best = unit;
  for (int d = unit; d <= std::min<double>(limit, length); d += unit) best = length % d == 0 ? d : best;
  return best;
}

// Slabs whose input on one time slice takes about `bytes`, as square as the extents allow.
LaunchShape with_slabs(LaunchShape shape, const LaunchCase& launch, double bytes) {
  const Point& cell = launch.cell;
  const double rows = bytes / groups_in_row(cell) / launch.group_bytes;
  auto& [brick, slab] = shape.blocking;
  slab[0] = divisor_below(cell.y, cell.y <= rows / 6 ? cell.y : 1.5 * std::sqrt(rows), brick[1]);
  slab[1] = divisor_below(cell.z, rows / slab[0], brick[2]);
  return shape;
}

LaunchShape with_brick(LaunchShape shape, const LaunchCase& launch, const std::array<int, 3>& limits,
                       double slab_bytes) {
  const Point& cell = launch.cell;
  shape.blocking.brick = {divisor_below(groups_in_row(cell), limits[0]), divisor_below(cell.y, limits[1]),
                          divisor_below(cell.z, limits[2])};
  return with_slabs(shape, launch, slab_bytes);
}

// As many whole sites as so many warps allow, in whole warps if that costs little.
int groups_for(const LaunchCase& launch, int warps) {
  const int most = std::clamp(warps * DeviceTraits::warp / launch.slices, 1, launch.max_groups);
  for (int groups = most; 4 * groups >= 3 * most; --groups) {
    if (groups * launch.slices % DeviceTraits::warp == 0) return groups;
  }
  return most;
}

constexpr int whole_row = 1 << 20;

// A team that is one brick, and so finds half of its spatial neighbours in the inner cache.
LaunchShape compact(const LaunchCase& launch, const std::array<int, 3>& limits) {
  LaunchShape shape = with_brick({}, launch, limits, DeviceTraits::slab_bytes());
  const auto& [x, y, z] = shape.blocking.brick;
  shape.groups_per_team = x * y * z;
  return shape;
}

}  // namespace

// Improves one choice at a time, twice over.
LaunchShape fastest_shape(const LaunchCase& launch, const std::function<double(const LaunchShape&)>& seconds) {
  LaunchShape best = default_shape(launch);
  double best_seconds = seconds(best);
  std::vector tried = {best};
  // Whether a new shape is clearly faster than the best, which it then becomes.
  const auto consider = [&](const LaunchShape& shape) {
    if (!fits(shape, launch) || std::ranges::count(tried, shape) > 0) return false;
    const double time = seconds(tried.emplace_back(shape));
    if (time > 0.995 * best_seconds) return false;
    best = shape;
    best_seconds = time;
    return true;
  };
  if (DeviceTraits::gpu && launch.slices >= 4) {
    for (const auto& limits : {std::array{2, 4, 2}, {4, 2, 2}, {2, 2, 2}}) consider(compact(launch, limits));
  }
  const double default_slab_bytes = DeviceTraits::slab_bytes();
  double slab_bytes = default_slab_bytes;
  for (int round = 0; round < 2; ++round) {
    for (const int warps : {1, 2, 3, 4, 6, 8}) {
      if (DeviceTraits::gpu) consider({groups_for(launch, warps), best.blocking});
    }
    using Brick = std::array<int, 3>;
    for (const Brick& limits :
         {Brick{whole_row, 1, 1}, Brick{whole_row, 2, 2}, Brick{whole_row, 4, 4}, Brick{8, 2, 2}, Brick{4, 2, 2},
          Brick{4, 4, 2}, Brick{2, 2, 2}, Brick{2, 4, 2}, Brick{2, 4, 4}, Brick{1, 4, 4}}) {
      if (launch.slices > 1 || limits[0] >= 8) consider(with_brick(best, launch, limits, slab_bytes));
    }
    for (const double factor : {0.25, 0.5, 1.0, 2.0, 4.0, 1e6}) {
      if (consider(with_slabs(best, launch, factor * default_slab_bytes))) slab_bytes = factor * default_slab_bytes;
    }
  }
  return best;
}

LaunchShape default_shape(const LaunchCase& launch) {
  const double default_slab_bytes = DeviceTraits::slab_bytes();
  if (!DeviceTraits::gpu)
    return with_brick({std::max(DeviceTraits::team_items / launch.slices, 1), {}}, launch, {whole_row, 1, 1},
                      default_slab_bytes);
  // A third neighbour is in the inner cache only if a team has many rows.
  if (launch.batch == 6)
    return with_brick({groups_for(launch, 8), {}}, launch, {whole_row, 4, 4}, 4 * default_slab_bytes);
  if (launch.batch == 3) return with_brick({groups_for(launch, 4), {}}, launch, {whole_row, 2, 2}, default_slab_bytes);
  if (launch.slices < 4) return with_brick({groups_for(launch, 2), {}}, launch, {whole_row, 2, 2}, default_slab_bytes);
  // 16-bit fields wait for the caches, and wider ones for memory, which serves whole rows best.
  const LaunchShape brick = compact(launch, {2, 4, 2});
  if (launch.precision == Precision::Half && fits(brick, launch) && brick.groups_per_team == groups_for(launch, 6))
    return brick;
  return with_brick({groups_for(launch, 3), {}}, launch, {whole_row, 1, 1}, default_slab_bytes);
}

bool fits(const LaunchShape& shape, const LaunchCase& launch) {
  const auto divides = [](int part, int whole) { return part > 0 && whole % part == 0; };
  const auto& [brick, slab] = shape.blocking;
  return shape.groups_per_team > 0 && shape.groups_per_team <= launch.max_groups &&
         divides(brick[0], groups_in_row(launch.cell)) && divides(slab[0], launch.cell.y) &&
         divides(slab[1], launch.cell.z) && divides(brick[1], slab[0]) && divides(brick[2], slab[1]);
}

}  // namespace kdslash
