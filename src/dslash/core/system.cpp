#include "core/system.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <memory>
#include <set>

#include "core/build_stamp.hpp"
#include "core/host.hpp"
#include "core/message.hpp"
#include "core/peer_memory.hpp"
#include "kdslash/runtime.hpp"

namespace kdslash {
namespace {

std::string host_name() {
  std::array<char, MPI_MAX_PROCESSOR_NAME> name = {};
  int length = 0;
  MPI_Get_processor_name(name.data(), &length);
  return name.data();
}

// Makes a key for a communicator's attribute. MPI_Finalize frees it, when it deletes the attributes of MPI_COMM_SELF.
void create_key(int& key) {
  MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &key, nullptr);
  const auto free_key = [](MPI_Comm /*self*/, int /*hook*/, void* value, void* /*state*/) {
    return MPI_Comm_free_keyval(static_cast<int*>(value));
  };
  int hook = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_key, &hook, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, hook, &key);
  MPI_Comm_free_keyval(&hook);
}

// The ranks that share this rank's host, or its device. The communicator keeps the answer. Collective.
template <bool device>
double sharers(MPI_Comm comm) {
  static int key = MPI_KEYVAL_INVALID;
  if (key == MPI_KEYVAL_INVALID) create_key(key);
  std::intptr_t count = 0;
  int known = 0;
  MPI_Comm_get_attr(comm, key, &count, &known);
  if (known == 0) {
    const std::string mine = host_name() + ' ' + (device ? DeviceTraits::id() : "");
    count = std::ranges::count(all_gather(comm, mine), mine);
    MPI_Comm_set_attr(comm, key, reinterpret_cast<void*>(count));  // NOLINT(performance-no-int-to-ptr)
  }
  return static_cast<double>(count);
}

void require(MPI_Comm comm, double bytes, double own_share, const std::string& what, bool gpu) {
  const double available = all_reduce(comm, own_share, MPI_MIN);
  const double needed = all_reduce(comm, bytes, MPI_MAX);
  if (needed <= available) return;
  throw Error(concat(what, " needs ", format_bytes(needed), gpu ? " of GPU memory" : " of memory", " a rank, but only ",
                     format_bytes(available), " is free; use a smaller lattice or more ", gpu ? "GPUs" : "nodes"));
}

}  // namespace

BuildInfo build_info() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text = {};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  const std::string library = text.data();
  return {.version = stamp::version,
          .commit = stamp::commit,
          .compiler = stamp::compiler,
          .flags = stamp::flags,
          .kokkos_version = concat(KOKKOS_VERSION / 10000, '.', KOKKOS_VERSION / 100 % 100, '.', KOKKOS_VERSION % 100),
          .backend = Space::name(),
          .mpi_library = library.substr(0, library.find_first_of(",\n")),
          .vector_bytes = DeviceTraits::vector_bytes,
          .gpu = DeviceTraits::gpu,
          .peer_memory = PeerMemory::available};
}

std::string device_name() { return DeviceTraits::name(); }

std::vector<RankInfo> rank_infos(MPI_Comm comm) {
  const auto hosts = all_gather(comm, host_name());
  const auto devices = all_gather(comm, device_name());
  const auto ids = all_gather(comm, DeviceTraits::id());
  const auto threads = all_gather(comm, std::to_string(DeviceTraits::gpu ? 1 : concurrency()));
  const auto aware = all_gather(comm, concat(static_cast<int>(mpi_awareness())));
  const auto cpus = all_gather(comm, allowed_cpus());
  const auto domains = all_gather(comm, concat(numa_domain()));
  std::vector<RankInfo> ranks(hosts.size());
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    const auto awareness = static_cast<Awareness>(std::stoi(aware[i]));
    ranks[i] = {hosts[i], devices[i], ids[i], std::stoi(threads[i]), awareness, cpus[i], std::stoi(domains[i])};
  }
  return ranks;
}

bool ranks_share_cores(const std::vector<RankInfo>& ranks) {
  std::map<std::pair<std::string, std::string>, int> threads;
  return std::ranges::any_of(ranks, [&](const RankInfo& rank) {
    return (threads[{rank.host, rank.cpus}] += rank.threads) > count_of_cpus(rank.cpus);
  });
}

bool ranks_share_a_gpu(const std::vector<RankInfo>& ranks) {
  std::set<std::pair<std::string, std::string>> seen;
  return std::ranges::any_of(ranks, [&](const RankInfo& rank) {
    return !rank.device_id.empty() && !seen.emplace(rank.host, rank.device_id).second;
  });
}

void require_memory(MPI_Comm comm, double bytes, const std::string& what, double host_bytes) {
  if (DeviceTraits::gpu) require(comm, bytes, DeviceTraits::free_memory() / sharers<true>(comm), what, true);
  if (DeviceTraits::gpu && host_bytes == 0) return;
  require(comm, host_bytes + (DeviceTraits::gpu ? 0 : bytes),
          std::min(free_host_memory() / sharers<false>(comm), free_process_memory()), what, false);
}

bool has_memory(MPI_Comm comm, double bytes) {
  try {
    require_memory(comm, bytes, "");
    return true;
  } catch (const Error&) {
    return false;
  }
}

double seconds_of(const std::function<void()>& work, int calls) {
  fence();
  const double start = MPI_Wtime();
  for (int i = 0; i < calls; ++i) work();
  fence();
  return MPI_Wtime() - start;
}

Region::Region(const std::string& label) { Kokkos::Profiling::pushRegion(label); }
Region::~Region() { Kokkos::Profiling::popRegion(); }

void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t page = 2U << 20U;
  if (!DeviceTraits::gpu && std::align(page, page, memory, bytes) != nullptr)
    madvise(memory, bytes / page * page, MADV_HUGEPAGE);
#endif
}

}  // namespace kdslash
