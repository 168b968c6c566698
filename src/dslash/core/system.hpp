// What this program was built from and runs on.
#pragma once

#include <mpi.h>

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace kdslash {

struct BuildInfo {
  std::string version;
  std::string commit;
  std::string compiler;
  std::string flags;
  std::string kokkos_version;
  std::string backend;
  std::string mpi_library;
  int vector_bytes = 0;  // width of the host's SIMD path; 0 without one
  bool gpu = false;
  bool peer_memory = false;  // whether the back end lets ranks write into each other's memory
};

BuildInfo build_info();

// The model of this rank's GPU, or of its CPU on a host back end.
std::string device_name();

// The number by which its runtime knows this rank's GPU; -1 without one.
int device_number();

// The GPUs that this rank sees, which it may ask before Kokkos starts; 0 on a host back end.
int device_count();

// Whether MPI takes buffers in the memory that holds the fields, as it always does on a host back end.
enum class Awareness : std::uint8_t { No, Unknown, Yes };
Awareness mpi_awareness();

// Open MPI answers for itself alone, and version 4 only for how it was compiled. The UCX beneath it, if one is loaded,
// takes a GPU's memory where it has its module for that, and crashes elsewhere.
enum class Ucx : std::uint8_t { Absent, HostOnly, WithGpu };
Awareness open_mpi_awareness(bool says_yes, Ucx ucx);

struct RankInfo {
  std::string host;
  std::string device;
  std::string device_id;  // equal for ranks that share a GPU; empty on a host back end
  int threads = 1;        // of a host back end
  Awareness awareness = Awareness::No;
  std::string cpus = {};  // on which it may run, as in "0-7,64-71"
  int numa = 0;           // the domain in which it started
};

// One entry a rank, on every rank. Collective.
std::vector<RankInfo> rank_infos(MPI_Comm comm);
bool ranks_share_a_gpu(const std::vector<RankInfo>& ranks);
// Whether on some host the ranks that may use the same CPUs have more threads than those are.
bool ranks_share_cores(const std::vector<RankInfo>& ranks);

// The launch shape of each hop that this process has run, as the tuning cache names and lists it.
inline std::map<std::string, std::array<int, 6>> launched_shapes;

// Throws an Error with both figures, on every rank, unless each has room for `bytes` more of fields and
// `host_bytes` more on the host. `what` is the subject of the message. Collective.
void require_memory(MPI_Comm comm, double bytes, const std::string& what, double host_bytes = 0);

// Whether that would pass.
bool has_memory(MPI_Comm comm, double bytes);

// Names a stretch of work for Kokkos Tools.
class Region {
 public:
  explicit Region(const std::string& label);
  ~Region();
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
};

// Asks a host to back memory that is still untouched with huge pages, which spares a hop most of its TLB misses.
void prefer_huge_pages(void* memory, std::size_t bytes);

// Bytes read plus written a second, by all ranks at once: the better of a copy kernel and the platform's own copy.
// Collective.
double copy_bandwidth(MPI_Comm comm);

// The time of so many calls of some work on this rank, from an idle device to an idle device.
double seconds_of(const std::function<void()>& work, int calls = 1);

}  // namespace kdslash
