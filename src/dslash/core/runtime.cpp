#include "kdslash/runtime.hpp"

#include <pthread.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstdlib>

#include "core/device_traits.hpp"
#include "core/misuse.hpp"
#include "core/system.hpp"

namespace kdslash {
namespace {

bool ended = false;  // whether a Runtime has stopped Kokkos

// Kokkos sees its own arguments only: given the rest, it would answer --help too.
std::vector<std::string> take_kokkos_arguments(int& argc, char** argv) {
  std::vector<std::string> taken = {argc > 0 ? argv[0] : "kdslash"};
  int kept = std::min(argc, 1);
  for (int i = 1; i < argc; ++i) {
    if (std::string_view(argv[i]).starts_with("--kokkos-")) {
      taken.emplace_back(argv[i]);
    } else {
      argv[kept++] = argv[i];
    }
  }
  if (kept < argc) argv[kept] = nullptr;
  argc = kept;
  return taken;
}

// The rank on this node, as the launcher tells it. Slurm comes last: under mpirun it describes the job's script.
std::optional<int> launcher_node_rank() {
  for (const char* name : {"OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                           "PALS_LOCAL_RANKID", "PMI_LOCAL_RANK", "FLUX_TASK_LOCAL_ID", "SLURM_LOCALID"}) {
    if (const char* value = std::getenv(name)) return static_cast<int>(std::strtol(value, nullptr, 10));
  }
  return std::nullopt;
}

void choose_device(std::vector<std::string>& arguments, int node_rank) {
  const bool chosen =
      std::getenv("KOKKOS_DEVICE_ID") != nullptr || std::getenv("KOKKOS_MAP_DEVICE_ID_BY") != nullptr ||
      std::ranges::any_of(arguments, [](const std::string& argument) {
        return argument.starts_with("--kokkos-device-id") || argument.starts_with("--kokkos-map-device");
      });
  if (chosen || device_count() < 1) return;
  arguments.push_back("--kokkos-device-id=" + std::to_string(node_rank % device_count()));
}

// Kokkos would abort on these, or name neither the option nor its value.
void check_number(const std::string& setting, int least, int most) {
  const auto value = number_in<int>(std::string_view(setting).substr(setting.find('=') + 1));
  if (value && *value >= least && *value <= most) return;
  throw Error(concat('\'', setting, "': expected '=' and an integer from ", least, " to ", most));
}

void check_numbers(const std::vector<std::string>& arguments) {
  const int last_device = DeviceTraits::gpu ? std::max(device_count(), 1) - 1 : INT_MAX;
  constexpr int max_threads = 1 << 16;
  for (const std::string& argument : arguments) {
    if (argument.starts_with("--kokkos-device-id")) check_number(argument, 0, last_device);
    if (argument.starts_with("--kokkos-num-threads") || argument.starts_with("--kokkos-threads"))
      check_number(argument, 1, max_threads);
  }
  if (const char* value = std::getenv("KOKKOS_DEVICE_ID"))
    check_number(concat("KOKKOS_DEVICE_ID=", value), 0, last_device);
  if (const char* value = std::getenv("KOKKOS_NUM_THREADS"))
    check_number(concat("KOKKOS_NUM_THREADS=", value), 1, max_threads);
}

// Returns the options that Kokkos did not take.
std::vector<std::string> start_kokkos(std::vector<std::string> arguments, int node_rank) {
  choose_device(arguments, node_rank);
  int count = static_cast<int>(arguments.size());
  auto pointers = mapped(arguments, [](std::string& argument) { return argument.data(); });
  pointers.push_back(nullptr);
  try {
    Kokkos::initialize(count, pointers.data());
  } catch (const std::exception& error) {
    throw Error(concat("Kokkos did not start with '", join({arguments.begin() + 1, arguments.end()}, " "),
                       "': ", error.what()));
  }
  return {pointers.begin() + 1, pointers.begin() + count};
}

// A forked child must leave the GPU to its parent, and Kokkos's static objects would abort it for that.
void end_forked_child(int status, void* /*argument*/) {
  std::fflush(nullptr);
  std::_Exit(status);
}

}  // namespace

Runtime::Runtime(int& argc, char** argv) : owns_kokkos_(!Kokkos::is_initialized()) {
  if (ended || mpi_is(MPI_Finalized))
    throw Error("a Runtime cannot start after MPI or Kokkos has ended; keep one for the whole program");
  owns_mpi_ = !mpi_is(MPI_Initialized);
  const auto arguments = take_kokkos_arguments(argc, argv);
  if (owns_kokkos_) check_numbers(arguments);
  std::vector<std::string> unknown;
  // Open MPI 5 drops its transport between GPUs unless the rank has its device before MPI starts.
  const auto early_rank = DeviceTraits::gpu && owns_kokkos_ && owns_mpi_ ? launcher_node_rank() : std::nullopt;
  if (early_rank) unknown = start_kokkos(arguments, *early_rank);
  if (owns_mpi_) {
    int provided = 0;
    watched(MPI_Init_thread, nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  }
  // A program that owns MPI may make a Runtime on some of its ranks alone, so nothing is collective then.
  if (owns_kokkos_ && !early_rank) {
    unknown = start_kokkos(arguments, DeviceTraits::gpu && owns_mpi_
                                          ? rank_in(*node_of(MPI_COMM_WORLD))
                                          : launcher_node_rank().value_or(rank_in(MPI_COMM_WORLD)));
  }
  pthread_atfork(nullptr, nullptr, [] {
    is_forked_child = true;
    // Only now, so that it comes before the destructors of all static objects so far.
    if (DeviceTraits::gpu) on_exit(end_forked_child, nullptr);
  });
  if (rank_in() != 0) return;
  for (const std::string& option : unknown) warn("Kokkos did not take the option " + option);
}

Runtime::~Runtime() {
  if (is_forked_child) return;
  ended = ended || owns_kokkos_;
  if (owns_kokkos_) Kokkos::finalize();
  if (owns_mpi_ && !mpi_is(MPI_Finalized)) watched(MPI_Finalize);
}

void require_mpi(MPI_Comm comm, const char* what) {
  if (!mpi_is(MPI_Initialized) || mpi_is(MPI_Finalized))
    throw Error(concat(what, " needs MPI: make a Runtime first, and keep it until the end"));
  if (comm == MPI_COMM_NULL) throw Error(concat(what, " needs a communicator, not MPI_COMM_NULL"));
}

void require_kokkos(const char* what) {
  if (!Kokkos::is_initialized())
    throw Error(concat(what, " needs Kokkos: make a Runtime first, and keep it until the end"));
}

bool can_free(const char* what) {
  if (is_forked_child && DeviceTraits::gpu) return false;
  if (!Kokkos::is_initialized())
    warn(concat(what, " outlived the Runtime, so its memory is not freed; destroy it first"));
  return Kokkos::is_initialized();
}

void fence() {
  require_kokkos("fence");
  const Waiting waiting;  // a GPU may be waiting for a neighbour's face
  wait_for(Space(), "kdslash::fence");
}

}  // namespace kdslash
