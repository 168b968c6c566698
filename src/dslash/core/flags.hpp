// The part of DeviceTraits by which one thread tells another rank of its node that it has
// written something. No host waits for that.
#pragma once

#include "core/device_traits.hpp"

namespace kdslash {

using Flag = std::uint32_t;

// Flags count cyclically.
KDSLASH_INLINE bool is_before(Flag flag, Flag value) { return static_cast<std::int32_t>(flag - value) < 0; }

// Comes between the tries of a wait. On a host, whoever is awaited may need this core, or a message of the program's
// that only a call of MPI moves on.
#ifdef KDSLASH_GPU
KDSLASH_INLINE void give_way(unsigned /*tries*/) {}
#else
void give_way(unsigned tries);
#endif

// Sets a flag, once all that this thread has written or seen can be seen on the node.
KDSLASH_INLINE void raise_flag(Flag* flag, Flag value) {
#if defined(__CUDA_ARCH__)
  asm volatile("st.release.sys.global.u32 [%0], %1;" ::"l"(flag), "r"(value) : "memory");
#elif defined(KOKKOS_ENABLE_SYCL)
  Kokkos::memory_fence();
  Kokkos::atomic_store(flag, value);
#else
  __atomic_store_n(flag, value, __ATOMIC_RELEASE);
#endif
}

// Waits until a flag has reached a value. This thread then sees what was written before, and after a barrier so does
// its team.
KDSLASH_INLINE void await_flag(const Flag* flag, Flag value) {
  for (unsigned tries = 1; is_before(*static_cast<const volatile Flag*>(flag), value); ++tries) give_way(tries);
#if defined(__CUDA_ARCH__)
  asm volatile("ld.acquire.sys.global.u32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");
#elif defined(KOKKOS_ENABLE_SYCL)
  Kokkos::memory_fence();
#else
  __atomic_thread_fence(__ATOMIC_ACQUIRE);
#endif
}

}  // namespace kdslash
