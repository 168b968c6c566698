// The part of DeviceTraits by which one thread tells another rank of its node that it has
// written something. No host waits for that.
#pragma once

#include "core/device_traits.hpp"

namespace kdslash {

using Flag = std::uint32_t;

// Comes between the tries of a wait. On a host, whoever is awaited may need this core, or a message of the program's
// that only a call of MPI moves on.
#ifdef KDSLASH_GPU
KDSLASH_INLINE void give_way(unsigned /*tries*/) {}
#else
void give_way(unsigned tries);
#endif

// Lets the node see all that this thread has written or seen, before any flag that it sets next.
KDSLASH_INLINE void release_writes() {
#if defined(__CUDA_ARCH__)
  asm volatile("fence.acq_rel.sys;" ::: "memory");
#elif defined(KOKKOS_ENABLE_SYCL)
  Kokkos::memory_fence();
#else
  __atomic_thread_fence(__ATOMIC_ACQ_REL);
#endif
}

KDSLASH_INLINE void set_flag(Flag* flag, Flag value) { *static_cast<volatile Flag*>(flag) = value; }

// Of a flag that no other thread is writing. Intel's compiler for CPUs moves any load but an atomic one ahead of the
// test that guards it.
KDSLASH_INLINE Flag read_flag(const Flag* flag) {
#ifdef KOKKOS_ENABLE_SYCL
  return Kokkos::atomic_load(flag);
#else
  return *flag;
#endif
}

// Returns the count before. The thread sees what all wrote who counted before it.
KDSLASH_INLINE int count_up(Flag* count) {
  Flag before = 0;
#if defined(__CUDA_ARCH__)
  asm volatile("atom.add.acq_rel.gpu.global.u32 %0, [%1], 1;" : "=r"(before) : "l"(count) : "memory");
#else
  Kokkos::memory_fence();
  before = Kokkos::atomic_fetch_add(count, Flag{1});
  Kokkos::memory_fence();
#endif
  return static_cast<int>(before);
}

// Flags count cyclically. If this one has reached the value, the thread sees what was written before it was set.
KDSLASH_INLINE bool has_reached(const Flag* flag, Flag value) {
  Flag now = 0;
#if defined(__CUDA_ARCH__)
  asm volatile("ld.acquire.sys.global.u32 %0, [%1];" : "=r"(now) : "l"(flag) : "memory");
#elif defined(KOKKOS_ENABLE_SYCL)
  now = *static_cast<const volatile Flag*>(flag);
  Kokkos::memory_fence();
#else
  now = __atomic_load_n(flag, __ATOMIC_ACQUIRE);
#endif
  return static_cast<std::int32_t>(now - value) >= 0;
}

}  // namespace kdslash
