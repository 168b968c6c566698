// The part of DeviceTraits by which a rank writes into another's memory: CUDA's or HIP's IPC, or on a host an MPI
// shared window.
#pragma once

#include <mpi.h>

#include <memory>
#include <vector>

#include "core/device_traits.hpp"

namespace kdslash {

// Device memory that MPI can share between ranks. Kokkos may allocate from a stream's pool, which IPC cannot export.
std::shared_ptr<void> memory_for_mpi(std::size_t bytes);

class PeerMemory {
 public:
  static const bool available;

  // Zeros, for each rank of one node. Collective, and if it throws it does so on all. Freeing is collective too, and
  // dropping the pointer is not: a rank may be unwinding alone. So the memory goes at a later call on the same ranks,
  // once all have dropped it.
  static std::shared_ptr<PeerMemory> share(MPI_Comm node, std::size_t bytes);
  ~PeerMemory();
  PeerMemory(const PeerMemory&) = delete;
  PeerMemory& operator=(const PeerMemory&) = delete;

  char* own() const { return own_; }
  // Where this process finds the memory of a rank of the node. Throws if it cannot reach it.
  char* open(int rank);

 private:
  PeerMemory(MPI_Comm node, std::size_t bytes);
  // Waits for this rank's work, and gives up what it has opened. Every rank must do so before any frees its own.
  void close();

  int rank_;
  char* own_ = nullptr;
  std::vector<char*> opened_;  // by rank
  std::vector<char> handles_;  // on a GPU
  [[maybe_unused]] MPI_Win window_ = MPI_WIN_NULL;
};

}  // namespace kdslash
