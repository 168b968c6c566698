#include "operators/kernels/sweep_plan.hpp"

namespace kdslash {

SweepPlan::SweepPlan(const Point& extents, const SweepShape& shape)
    : shape_(shape), extent_z_(extents.z), extent_t_(extents.t), tickets_("kdslash::sweep::tickets") {
  const std::vector<SweepTask> tasks = sweep_tasks(extents, shape);
  std::vector<Plane> planes(static_cast<std::size_t>(extents.z) * extents.t);
  for (const SweepTask& task : tasks) {
    for (int i = 0; i < task.planes; ++i) planes[task.first_plane + i].shares += task.second;
  }
  tasks_ = to_device("kdslash::sweep::tasks", tasks.data(), tasks.size());
  planes_ = to_device("kdslash::sweep::planes", planes.data(), planes.size());
}

}  // namespace kdslash
