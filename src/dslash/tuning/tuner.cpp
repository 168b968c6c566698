// Times launch shapes, and keeps the choice in a Tuner's cache.
#include "core/message.hpp"
#include "core/system.hpp"
#include "tuning/cache.hpp"
#include "tuning/launch_shape.hpp"

namespace kdslash {
namespace {

LaunchShape search(MPI_Comm comm, const LaunchCase& launch, const std::function<void(const LaunchShape&)>& run) {
  const Region region("kdslash::tune");
  const auto seconds = [&](const LaunchShape& shape, int calls) {
    return all_reduce(comm, seconds_of([&] { run(shape); }, calls), MPI_MAX) / calls;
  };
  run(default_shape(launch));  // a kernel's first launch is slow
  const auto calls = static_cast<int>(std::clamp(1e-3 / seconds(default_shape(launch), 1), 1.0, 10.0));
  return fastest_shape(
      launch, [&](const LaunchShape& shape) { return std::min(seconds(shape, calls), seconds(shape, calls)); });
}

}  // namespace

LaunchShape tuned_shape(const Tuner& tuner, MPI_Comm comm, const std::string& key, const LaunchCase& launch,
                        const std::function<void(const LaunchShape&)>& run) {
  const bool root = rank_in(comm) == 0;
  Tuner::Data& cache = tuner.data();

  std::vector<int> n = root ? find_shape(cache, key) : std::vector<int>();
  const bool known = !n.empty();
  n.resize(6);
  watched(MPI_Bcast, n.data(), 6, MPI_INT, 0, comm);
  if (const LaunchShape stored = {n[0], {{n[1], n[2], n[3]}, {n[4], n[5]}}}; fits(stored, launch)) return stored;
  warn(comm, known ? "the tuning cache has an unusable entry for " + key + "; tuning it again" : "");

  const LaunchShape found = search(comm, launch, run);
  std::ranges::copy(found.numbers(), n.begin());
  warn(comm, root ? store_shape(cache, key, n) : "");
  return found;
}

}  // namespace kdslash
