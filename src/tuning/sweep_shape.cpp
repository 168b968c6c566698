#include "tuning/sweep_shape.hpp"

#include <algorithm>
#include <cmath>

#include "tuning/trials.hpp"

namespace kdslash {
namespace {

int plane_groups(const Point& extents) { return extents.x / 2 * extents.y; }

// Teams of so many threads, with the slab and the lag as multiples of what usually serves best.
SweepShape sweep_with(const LaunchCase& launch, int threads, double slab, double lag) {
  const int groups = std::min({threads, launch.max_groups, plane_groups(launch.cell)});
  const double cached_groups = DeviceTraits::slab_bytes() / launch.group_bytes;
  // Slabs of nearly equal size.
  const double planes = std::clamp<double>(1.2 * slab * cached_groups / plane_groups(launch.cell), 1, launch.cell.z);
  return {.groups_per_team = groups,
          .slab = static_cast<int>(std::ceil(launch.cell.z / std::round(launch.cell.z / planes))),
          .lag = static_cast<int>(std::min(1.7 * lag * cached_groups / groups, 1e9))};
}

// Shares are whole warps, so that no two write to one line of the cache.
bool fits(const SweepShape& shape, const LaunchCase& launch) {
  return shape.groups_per_team > 0 && shape.groups_per_team <= std::min(launch.max_groups, plane_groups(launch.cell)) &&
         shape.groups_per_team % DeviceTraits::warp == 0 && shape.slab > 0 && shape.lag >= 0;
}

// The longest lag leaves the two hops apart.
SweepShape search_sweeps(MPI_Comm comm, const LaunchCase& launch, const std::function<void(const SweepShape&)>& run) {
  Trials<SweepShape> trials(comm, default_sweep(launch), run);
  const auto consider = [&](const SweepShape& shape) { return fits(shape, launch) && trials.improves(shape); };
  int threads = DeviceTraits::team_items;
  double slab = 1, lag = 1;
  for (int round = 0; round < 2; ++round) {
    for (const double tried : {0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 1e6})
      lag = consider(sweep_with(launch, threads, slab, tried)) ? tried : lag;
    for (const double tried : {0.25, 0.5, 1.0, 2.0, 4.0})
      slab = consider(sweep_with(launch, threads, tried, lag)) ? tried : slab;
    for (const int tried : {64, 128, 256}) threads = consider(sweep_with(launch, tried, slab, lag)) ? tried : threads;
  }
  return trials.best();
}

}  // namespace

bool pays_to_sweep(const LaunchCase& launch) {
  const double groups = 1.0 * plane_groups(launch.cell) * launch.cell.z * launch.cell.t;
  return groups * launch.group_bytes > 12 * DeviceTraits::slab_bytes() && fits(default_sweep(launch), launch);
}

SweepShape default_sweep(const LaunchCase& launch) { return sweep_with(launch, DeviceTraits::team_items, 1, 1); }

SweepShape tuned_sweep(const Tuner& tuner, MPI_Comm comm, const std::string& key, const LaunchCase& launch,
                       const std::function<void(const SweepShape&)>& run) {
  const auto shape_of = [](const std::vector<int>& n) { return SweepShape{n[0], n[1], n[2]}; };
  return shape_of(cached_choice(
      tuner, comm, key, 3, [&](const std::vector<int>& n) { return fits(shape_of(n), launch); },
      [&] {
        const SweepShape best = search_sweeps(comm, launch, run);
        return std::vector{best.groups_per_team, best.slab, best.lag};
      }));
}

std::vector<SweepTask> sweep_tasks(const Point& extents, const SweepShape& shape) {
  const int plane = plane_groups(extents), planes = extents.z * extents.t;
  std::vector<SweepTask> firsts;
  for (int group = 0; group < plane * planes; group += shape.groups_per_team) {
    const int last = std::min(group + shape.groups_per_team, plane * planes) - 1;
    firsts.push_back({group / shape.groups_per_team, 0, group / plane, last / plane - group / plane + 1});
  }
  std::ranges::stable_sort(firsts, {},
                           [&](const SweepTask& task) { return task.first_plane % extents.z / shape.slab; });

  // Times count the shares of the first hop.
  std::vector<std::pair<std::int64_t, SweepTask>> timed;
  std::vector<std::int64_t> begun(planes);  // when the last share of each plane starts
  for (const SweepTask& task : firsts) {
    std::fill_n(begun.begin() + task.first_plane, task.planes, std::ssize(timed));
    timed.emplace_back(std::ssize(timed), task);
  }
  for (SweepTask task : firsts) {
    std::int64_t ready = 0;
    for (int i = 0; i < task.planes * planes_around; ++i)
      ready = std::max(
          ready, begun[plane_around(task.first_plane + i / planes_around, i % planes_around, extents.z, extents.t)]);
    task.second = 1;
    timed.emplace_back(ready + shape.lag, task);
  }
  std::ranges::stable_sort(timed, {}, [](const auto& entry) { return entry.first; });
  return mapped(timed, [](const auto& entry) { return entry.second; });
}

}  // namespace kdslash
