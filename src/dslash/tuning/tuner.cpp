// Times launch shapes, and keeps the choice in a Tuner's cache.
#include "core/misuse.hpp"
#include "core/system.hpp"
#include "tuning/cache.hpp"
#include "tuning/launch_shape.hpp"

namespace kdslash {
namespace {

LaunchShape search(MPI_Comm comm, const LaunchCase& launch, const std::function<void(const LaunchShape&)>& run) {
  const Region region("kdslash::tune");
  const auto seconds = [&](const LaunchShape& shape, int calls) {
    const double own = seconds_of([&] {
      for (int i = 0; i < calls; ++i) run(shape);
    });
    return all_reduce(comm, own, MPI_MAX) / calls;
  };
  run(default_shape(launch));  // a kernel's first launch is slow
  const auto calls = static_cast<int>(std::clamp(1e-3 / seconds(default_shape(launch), 1), 1.0, 10.0));
  return fastest_shape(
      launch, [&](const LaunchShape& shape) { return std::min(seconds(shape, calls), seconds(shape, calls)); });
}

}  // namespace

struct Tuner::Data {
  TuningCache cache;
};

Tuner::Tuner(const std::filesystem::path& cache) : data_(std::make_shared<Data>(Data{TuningCache(cache)})) {}

Tuner::Data& Tuner::data() const { return held(data_, "a Tuner"); }

LaunchShape tuned_shape(const Tuner& tuner, MPI_Comm comm, const std::string& key, const LaunchCase& launch,
                        const std::function<void(const LaunchShape&)>& run) {
  const bool root = rank_in(comm) == 0;
  const BuildInfo build = build_info();
  const TuningCache::Key full_key = {device_name(),
                                     concat(build.version, ' ', build.commit, ", ", build.compiler, ", ", build.flags,
                                            ", Kokkos ", build.kokkos_version, ' ', build.backend),
                                     key};
  TuningCache& cache = tuner.data().cache;

  std::vector<int> n = root ? cache.find(full_key) : std::vector<int>();
  const bool known = !n.empty();
  n.resize(6);
  watched(MPI_Bcast, n.data(), 6, MPI_INT, 0, comm);
  if (const LaunchShape stored = {n[0], {{n[1], n[2], n[3]}, {n[4], n[5]}}}; fits(stored, launch)) return stored;
  warn(comm, known ? "the tuning cache has an unusable entry for " + key + "; tuning it again" : "");

  const LaunchShape found = search(comm, launch, run);
  const auto& [brick, slab] = found.blocking;
  if (root) cache.store(full_key, {found.groups_per_team, brick[0], brick[1], brick[2], slab[0], slab[1]});
  warn(comm, cache.take_trouble());
  return found;
}

}  // namespace kdslash
