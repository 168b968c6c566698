#include "tuning/trials.hpp"

#include "core/misuse.hpp"
#include "tuning/cache.hpp"

namespace kdslash {

struct Tuner::Data {
  TuningCache cache;
};

Tuner::Tuner(const std::filesystem::path& cache) : data_(std::make_shared<Data>(Data{TuningCache(cache)})) {}

Tuner::Data& Tuner::data() const { return held(data_, "a Tuner"); }

std::vector<int> cached_choice(const Tuner& tuner, MPI_Comm comm, const std::string& key, int count,
                               const std::function<bool(const std::vector<int>&)>& fits,
                               const std::function<std::vector<int>()>& search) {
  const int rank = rank_in(comm);
  const BuildInfo build = build_info();
  const TuningCache::Key full_key = {device_name(),
                                     concat(build.version, ' ', build.commit, ", ", build.compiler, ", ", build.flags,
                                            ", Kokkos ", build.kokkos_version, ' ', build.backend),
                                     key};
  TuningCache& cache = tuner.data().cache;

  std::vector<int> numbers = rank == 0 ? cache.find(full_key) : std::vector<int>();
  const bool known = !numbers.empty();
  numbers.resize(count);
  watched(MPI_Bcast, numbers.data(), count, MPI_INT, 0, comm);
  if (fits(numbers)) return numbers;
  warn(comm, known ? "the tuning cache has an unusable entry for " + key + "; tuning it again" : "");

  const Region region("kdslash::tune");
  numbers = search();
  if (rank == 0) cache.store(full_key, numbers);
  warn(comm, cache.take_trouble());
  return numbers;
}

}  // namespace kdslash
