#include "core/peer_memory.hpp"

#include <sys/resource.h>

#include <filesystem>
#include <list>
#include <map>

#include "core/vendor.hpp"

namespace kdslash {

#ifdef KDSLASH_VENDOR

using Handle = KDSLASH_VENDOR(IpcMemHandle_t);

std::shared_ptr<void> memory_for_mpi(std::size_t bytes) {
  void* memory = nullptr;
  KDSLASH_CALL(Malloc, &memory, bytes);
  return {memory, [](void* own) { static_cast<void>(KDSLASH_VENDOR(Free)(own)); }};
}

const bool PeerMemory::available = true;

PeerMemory::PeerMemory(MPI_Comm node, std::size_t bytes) : rank_(rank_in(node)), opened_(ranks_in(node)) {
  // A smaller block would share its pages, and so its handle, with others.
  constexpr std::size_t page = 2U << 20U;
  const std::size_t padded = (bytes + page - 1) / page * page;
  Handle handle = {};
  try {
    agree(node, "", [&] {
#ifdef KOKKOS_ENABLE_HIP
      // An AMD GPU's cache would else hide what another writes.
      KDSLASH_CALL(ExtMallocWithFlags, reinterpret_cast<void**>(&own_), padded, hipDeviceMallocFinegrained);
#else
      KDSLASH_CALL(Malloc, &own_, padded);
#endif
      KDSLASH_CALL(MemsetAsync, own_, 0, bytes, stream_of(Space()));
      wait_for(Space(), "kdslash::peer::clear");
      if (opened_.size() > 1) KDSLASH_CALL(IpcGetMemHandle, &handle, own_);
    });
  } catch (const Error&) {
    static_cast<void>(KDSLASH_VENDOR(Free)(own_));
    throw;
  }
  handles_.resize(opened_.size() * sizeof handle);
  watched(MPI_Allgather, &handle, sizeof handle, MPI_BYTE, handles_.data(), sizeof handle, MPI_BYTE, node);
}

PeerMemory::~PeerMemory() { static_cast<void>(KDSLASH_VENDOR(Free)(own_)); }

char* PeerMemory::open(int rank) {
  if (rank == rank_) return own_;
  if (opened_.at(rank) == nullptr) {
    Handle handle = {};
    void* address = nullptr;
    memcpy(&handle, &handles_.at(rank * sizeof handle), sizeof handle);
    KDSLASH_CALL(IpcOpenMemHandle, &address, handle, KDSLASH_VENDOR(IpcMemLazyEnablePeerAccess));
    opened_.at(rank) = static_cast<char*>(address);
  }
  return opened_.at(rank);
}

void PeerMemory::close() {
  static_cast<void>(KDSLASH_VENDOR(StreamSynchronize)(stream_of(Space())));
  for (char*& address : opened_) {
    if (address != nullptr) static_cast<void>(KDSLASH_VENDOR(IpcCloseMemHandle)(std::exchange(address, nullptr)));
  }
}

#else

std::shared_ptr<void> memory_for_mpi(std::size_t bytes) {
  const View<char*> memory(uninitialised("kdslash::halo::face"), bytes);
  return {memory.data(), [memory](void* /*own*/) {}};  // the deleter keeps the View
}

const bool PeerMemory::available = !DeviceTraits::gpu;

namespace {

// A window that cannot be made fails on its first rank alone in some MPIs, and the others would wait for ever.
void require_room(double bytes) {
  if (!PeerMemory::available) throw Error(concat("the ", Space::name(), " back end cannot share memory between ranks"));
  std::error_code unknown;
  const auto space = std::filesystem::space("/dev/shm", unknown);
  rlimit size = {};
  getrlimit(RLIMIT_FSIZE, &size);
  const double room =
      std::min(unknown ? HUGE_VAL : static_cast<double>(space.available), static_cast<double>(size.rlim_cur));
  if (bytes > room / 2)
    throw Error(concat("a shared window of ", format_bytes(bytes), " would take over half of the ", format_bytes(room),
                       " that /dev/shm and ulimit -f allow"));
}

}  // namespace

PeerMemory::PeerMemory(MPI_Comm node, std::size_t bytes) : rank_(rank_in(node)), opened_(ranks_in(node)) {
  // Each rank's part starts on a page, which its first touch then places near it.
  constexpr std::size_t page = 4096;
  const std::size_t padded = (bytes / page + 2) * page;
  agree(node, "", [&] { require_room(static_cast<double>(padded * opened_.size())); });
  MPI_Comm_set_errhandler(node, MPI_ERRORS_RETURN);
  void* start = nullptr;
  void* const into_start = static_cast<void*>(&start);
  const int status =
      watched(MPI_Win_allocate_shared, static_cast<MPI_Aint>(padded), 1, MPI_INFO_NULL, node, into_start, &window_);
  agree(node, "", [&] {
    if (status != MPI_SUCCESS) throw Error("this MPI makes no shared window");
  });
  for (int rank = 0; rank < std::ssize(opened_); ++rank) {
    MPI_Aint size = 0;
    int unit = 0;
    MPI_Win_shared_query(window_, rank, &size, &unit, into_start);
    opened_[rank] = static_cast<char*>(start) + -reinterpret_cast<std::uintptr_t>(start) % page;
  }
  own_ = opened_.at(rank_);
  std::fill_n(own_, bytes, 0);
  watched(MPI_Barrier, node);
}

PeerMemory::~PeerMemory() { watched(MPI_Win_free, &window_); }

char* PeerMemory::open(int rank) { return opened_.at(rank); }

void PeerMemory::close() { opened_.clear(); }

#endif

std::shared_ptr<PeerMemory> PeerMemory::share(MPI_Comm node, std::size_t bytes) {
  // What is left at the end goes with MPI and the process.
  static auto* const all = new std::map<std::vector<int>, std::list<std::shared_ptr<PeerMemory>>>;
  auto& kept = (*all)[world_ranks_of(node)];
  kept.remove_if([&](const std::shared_ptr<PeerMemory>& memory) {
    if (memory.use_count() == 1) memory->close();
    return all_reduce(node, memory.use_count() == 1 ? 1 : 0, MPI_MIN) > 0;
  });
  return kept.emplace_back(new PeerMemory(node, bytes));
}

}  // namespace kdslash
