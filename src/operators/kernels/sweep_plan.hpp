// The tasks of a sweep on the device, and the counters by which its teams wait for each other.
#pragma once

#include "core/flags.hpp"
#include "tuning/sweep_shape.hpp"

namespace kdslash {

// Its counters run on from one launch to the next. So nothing is reset between them, and a graph can replay the kernel.
class SweepPlan {
 public:
  struct alignas(32) Plane {
    Flag done = 0;    // shares of the first hop, in all launches
    Flag shares = 0;  // that touch it
  };

  SweepPlan(const Point& extents, const SweepShape& shape);

  const SweepShape& shape() const { return shape_; }
  int teams() const { return static_cast<int>(tasks_.size()); }

  // The next task, once it can start. Teams draw *tickets* as they start, in whatever order that is. A task waits only
  // for earlier tickets, whose teams are running, so there can be no deadlock.
  KDSLASH_INLINE SweepTask take(const Team& team) const {
    std::uint64_t ticket = 0;  // the number of the launch, above that of the task
    Kokkos::single(
        Kokkos::PerTeam(team),
        [&](std::uint64_t& drawn) {
          drawn = Kokkos::atomic_fetch_add(&tickets_(), 1);
          const std::uint64_t teams = team.league_size();
          if (static_cast<Flag>(drawn) == teams - 1) Kokkos::atomic_add(&tickets_(), (std::uint64_t{1} << 32U) - teams);
        },
        ticket);
    const SweepTask task = tasks_(static_cast<Flag>(ticket));
    if (task.second == 0) return task;
    if (const int i = team.team_rank(); i < task.planes * planes_around) {
      const Plane& plane =
          planes_(plane_around(task.first_plane + i / planes_around, i % planes_around, extent_z_, extent_t_));
      await_flag<Reach::Device>(&plane.done, static_cast<Flag>((ticket >> 32U) + 1) * plane.shares);
    }
    team.team_barrier();
    return task;
  }

  // After a share of the first hop.
  KDSLASH_INLINE void announce(const Team& team, const SweepTask& task) const {
    team.team_barrier();
    if (team.team_rank() < task.planes) count_up(&planes_(task.first_plane + team.team_rank()).done);
  }

 private:
  SweepShape shape_;
  int extent_z_, extent_t_;
  View<SweepTask*> tasks_;
  View<Plane*> planes_;
  View<std::uint64_t> tickets_;
};

}  // namespace kdslash
