// All that differs between CUDA, HIP, SYCL and hosts. The rest of it is in intrinsics.hpp, which runs inside
// kernels, and in flags.hpp, streams.hpp, peer_memory.hpp and mpi_awareness.cpp.
#pragma once

#include "core/kokkos.hpp"

namespace kdslash {

// The registers that a kernel wants for each thread. With fewer, more threads are resident.
enum class Registers : std::uint8_t { Most, Many, Some, Few, Fewest };

struct DeviceTraits {
#ifdef KDSLASH_GPU
  static constexpr bool gpu = true;
  using PinnedMemory = Kokkos::SharedHostPinnedSpace;
#else
  static constexpr bool gpu = false;
  using PinnedMemory = Kokkos::HostSpace;
#endif

  // The width of the vectors that host kernels use across sites; 0 without them.
#if defined(KDSLASH_GPU) || !defined(KDSLASH_SIMD)
  static constexpr int vector_bytes = 0;
#elif defined(__AVX512F__)
  static constexpr int vector_bytes = 64;
#elif defined(__AVX2__)
  static constexpr int vector_bytes = 32;
#else
  static constexpr int vector_bytes = 16;
#endif
#if defined(__x86_64__) && !defined(__AVX512F__)
  static constexpr int vector_registers = 16;
#else
  static constexpr int vector_registers = 32;
#endif
  // Whether every hop waits for memory on a large lattice, so that 16-bit fields and compressed links pay.
  static constexpr bool waits_for_memory = gpu || vector_bytes >= 64;

#if defined(KOKKOS_ENABLE_HIP)
  static constexpr int warp = Kokkos::Impl::HIPTraits::WarpSize;
#else
  static constexpr int warp = gpu ? 32 : 1;  // which on SYCL is the sub-group that Kokkos asks for
#endif
  // Whether a load of 16-bit numbers may say that they are not reused. SYCL's compiler for CPUs narrows such a load to
  // one number, and then crashes.
#if defined(KOKKOS_ENABLE_SYCL)
  static constexpr bool streams_16_bits = false;
#else
  static constexpr bool streams_16_bits = true;
#endif
  // One instruction that picks a 16-bit number out of a word and adds it, which has been measured to pay on CUDA alone.
#if defined(KOKKOS_ENABLE_CUDA)
  static constexpr bool adds_half_words = true;
#else
  static constexpr bool adds_half_words = false;
#endif
  // Whether a thread may take several staggered sources. AMD's compiler spills hundreds of registers for that.
#if defined(KOKKOS_ENABLE_CUDA)
  static constexpr bool takes_batches = true;
#else
  static constexpr bool takes_batches = false;
#endif
  // The most threads that any kernel asks for in a team; on a host, the most items.
  static constexpr int team_limit = 256;
  // The work of a team where nothing better is known, in slices of a group.
  static constexpr int team_items = gpu ? 128 : 16;
  // A host's level 0 is too small for vectors, and its level 1 is the same memory.
  static constexpr int scratch_level = gpu ? 0 : 1;

  // Launch bounds that leave each thread those registers.
#if defined(KOKKOS_ENABLE_HIP)
  // The second number is the waves on a SIMD unit, which share 512 registers a lane.
  template <Registers registers>
  using Bounds = Kokkos::LaunchBounds<team_limit, registers <= Registers::Many ? 1 : 2>;
#else
  // On CUDA, the threads that share a multiprocessor's 64k registers. Other back ends ignore it.
  template <Registers registers>
  using Bounds = Kokkos::LaunchBounds<team_limit + 128 * static_cast<int>(registers), 1>;
#endif

  // What this device allows a team: threads, up to team_limit, and scratch beside Kokkos's own.
  static int max_team_size();
  static int max_scratch_bytes();
  // How much of a time slice the outer cache keeps while a hop passes through three of them.
  static double slab_bytes();

  // The model of this rank's GPU, or of its CPU.
  static std::string name();
  // The GPU's UUID, which is equal for ranks that share one; empty on a host.
  static std::string id();
  // In bytes, of the memory that holds the fields.
  static double free_memory();
};

}  // namespace kdslash
