// The part of DeviceTraits that runs inside kernels: what compilers offer beyond Kokkos, each with a portable twin.
#pragma once

#include <cmath>
#include <cstring>

#include "core/device_traits.hpp"

namespace kdslash {

// Whether data will be wanted again before the caches turn over. Other loads take it to be constant while their kernel
// runs, which Fresh ones do not: they read what others have announced with a flag.
enum class Reuse : std::uint8_t { Likely, Never, Fresh };

template <class To, class From>
KDSLASH_INLINE To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
#ifdef KDSLASH_CLANG_DEVICE
  __builtin_memcpy(&to, &from, sizeof(To));
#else
  memcpy(&to, &from, sizeof(To));
#endif
  return to;
}

// Hides where a pointer came from. Else nvcc folds constant offsets into its index, and computes a 64-bit address for
// every access where one base and immediate offsets would do.
template <class T>
KDSLASH_INLINE T* as_base(T* pointer) {
#ifdef __CUDA_ARCH__
  asm("" : "+l"(pointer));
#endif
  return pointer;
}

// The same object, though a host's compiler no longer knows it. So it reads the object from memory again, and does not
// keep copies of what it last read or wrote in registers that it would have to spill.
template <class T>
KDSLASH_INLINE T& in_memory(T& value) {
  T* address = &value;
#ifndef KDSLASH_GPU
  asm volatile("" : "+r"(address));
#endif
  return *address;
}

// Has a host's vector loaded or computed at this point of the source, and not before or after. With only 16 registers,
// an order of the compiler's own choice would spill.
template <class Real>
KDSLASH_INLINE void in_register_now([[maybe_unused]] Real& value) {
#if defined(__x86_64__) && !defined(KDSLASH_GPU)
  asm volatile("" : "+v"(value));
#endif
}

#ifndef KDSLASH_GPU
// A host's vector of other numbers, lane by lane.
template <class To, class From>
KDSLASH_INLINE To convert_lanes(const From& from) {
  return __builtin_convertvector(from, To);
}

// Lane i receives lane from[i], modulo their number.
template <class Real, class Index>
KDSLASH_INLINE Real permute_lanes(const Real& x, const Index& from) {
#ifdef __clang__
  constexpr int lanes = sizeof(Real) / sizeof(x[0]);
  Real result;
  for (int lane = 0; lane < lanes; ++lane) result[lane] = x[from[lane] & (lanes - 1)];
  return result;
#else
  return __builtin_shuffle(x, from);
#endif
}
#endif

// Has `count` complex numbers computed before any later load. AMD's compiler would else load for all the legs of a hop
// at once, and spill.
template <int count, class Values>
KDSLASH_INLINE void finish_before_next_load([[maybe_unused]] Values& values) {
#ifdef __HIP_DEVICE_COMPILE__
  KDSLASH_UNROLL
  for (int i = 0; i < count; ++i) asm volatile("" : "+v"(values[i].re), "+v"(values[i].im));
  __builtin_amdgcn_sched_barrier(0);
#endif
}

// Asks for `bytes` bytes in a host's inner cache. The address need not be valid.
template <int bytes>
KDSLASH_INLINE void prefetch([[maybe_unused]] const char* address) {
#ifndef KDSLASH_GPU
  KDSLASH_UNROLL
  for (int offset = 0; offset < bytes; offset += 64) __builtin_prefetch(address + offset, 0, 3);
#endif
}

// Asks for the bytes at an address in a GPU's outer cache.
KDSLASH_INLINE void prefetch_on_gpu([[maybe_unused]] const char* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

// Kokkos gives each team a block of its own, but runs it in a loop over teams. This shows CUDA's compiler that the loop
// ends after one turn. It would else hold the loop's invariants in registers, and spill.
KDSLASH_INLINE void one_team_for_each_block([[maybe_unused]] const Team& team) {
#ifdef __CUDA_ARCH__
  if (static_cast<int>(team.league_rank() + gridDim.x) < team.league_size()) __trap();
#endif
}

// The number of the lowest bit that is set.
KDSLASH_INLINE int lowest_bit(unsigned bits) {
#ifdef __CUDA_ARCH__
  return __ffs(static_cast<int>(bits)) - 1;
#else
  return __builtin_ctz(bits);
#endif
}

#if defined(__CUDA_ARCH__)
template <int bytes>
using MachineWord = std::conditional_t<bytes == 16, uint4, std::conditional_t<bytes == 8, uint2, unsigned>>;
#elif defined(KDSLASH_CLANG_DEVICE)
using Word4 = unsigned __attribute__((ext_vector_type(4)));
using Word2 = unsigned __attribute__((ext_vector_type(2)));
template <int bytes>
using MachineWord = std::conditional_t<bytes == 16, Word4, std::conditional_t<bytes == 8, Word2, unsigned>>;
#endif

// One access of `bytes` bytes, to an address that is a multiple of it.
template <int bytes, Reuse reuse>
KDSLASH_INLINE void load_aligned(void* to, const void* from) {
#ifdef __CUDA_ARCH__
  const auto* address = static_cast<const MachineWord<bytes>*>(from);
  const auto word = reuse == Reuse::Never ? __ldcs(address) : reuse == Reuse::Fresh ? __ldca(address) : __ldg(address);
  memcpy(to, &word, bytes);
#elif defined(KDSLASH_CLANG_DEVICE)
  const auto* address = static_cast<const MachineWord<bytes>*>(from);
  const MachineWord<bytes> word = reuse == Reuse::Never ? __builtin_nontemporal_load(address) : *address;
  __builtin_memcpy(to, &word, bytes);
#else
  memcpy(to, from, bytes);
#endif
}

template <int bytes, Reuse reuse>
KDSLASH_INLINE void store_aligned(void* to, const void* from) {
#ifdef __CUDA_ARCH__
  MachineWord<bytes> word;
  memcpy(&word, from, bytes);
  if constexpr (reuse == Reuse::Never) {
    __stcs(static_cast<MachineWord<bytes>*>(to), word);
  } else {
    __stwb(static_cast<MachineWord<bytes>*>(to), word);
  }
#elif defined(KDSLASH_CLANG_DEVICE)
  MachineWord<bytes> word;
  __builtin_memcpy(&word, from, bytes);
  if constexpr (reuse == Reuse::Never) {
    __builtin_nontemporal_store(word, static_cast<MachineWord<bytes>*>(to));
  } else {
    *static_cast<MachineWord<bytes>*>(to) = word;
  }
#else
  memcpy(to, from, bytes);
#endif
}

// False only if the condition is false for all threads of a GPU's team, which must all ask.
KDSLASH_INLINE bool any_of_team([[maybe_unused]] bool condition) {
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
  return __syncthreads_or(condition) != 0;
#else
  return true;
#endif
}

// Calls body(i) for each i below `count`, shared out over a team. Kokkos's own loop starts with a division.
template <class Body>
KDSLASH_INLINE void share_out(const Team& team, int count, const Body& body) {
  KDSLASH_ROLLED
  for (int i = team.team_rank(); i < count; i += team.team_size()) body(i);
}

// `bytes` of team scratch at a multiple of `alignment`, for which the launch must ask that much more.
template <int alignment>
KDSLASH_INLINE void* team_scratch(const Team& team, std::size_t bytes) {
  char* memory = static_cast<char*>(team.team_scratch(int{DeviceTraits::scratch_level}).get_shmem(bytes + alignment));
#ifdef __CUDA_ARCH__
  __builtin_assume(__isShared(memory));
#elif defined(__HIP_DEVICE_COMPILE__)
  memory = (char*)(__attribute__((address_space(3))) char*)memory;
#endif
  return memory + (-reinterpret_cast<std::uintptr_t>(memory) & (alignment - 1));
}

// Starts to copy 16 aligned bytes to team scratch. The team may read them after await_copies() and a barrier.
KDSLASH_INLINE void start_copy(void* scratch, const void* from) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(scratch));
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from));
#else
  load_aligned<16, Reuse::Likely>(scratch, from);
#endif
}

KDSLASH_INLINE void await_copies() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

// Roots and reciprocals good to a few units in the last place, for normal numbers. The library's own branch on special
// cases, and no load is moved across a branch.
KDSLASH_INLINE float reciprocal_root(float x) {
#ifdef __CUDA_ARCH__
  asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#elif defined(__HIP_DEVICE_COMPILE__)
  return __builtin_amdgcn_rsqf(x);
#else
  return 1 / std::sqrt(x);
#endif
}

KDSLASH_INLINE double reciprocal_root(double x) {
#ifdef __CUDA_ARCH__
  double y;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
  const double error = 1 - x * y * y;
  return y + y * error * (0.5 + 0.375 * error);
#else
  return 1 / std::sqrt(x);
#endif
}

template <class Real>
KDSLASH_INLINE Real reciprocal(const Real& x) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<Real, float>) {
    float result;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
    return result;
  } else {
    double y;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
    const double error = 1 - x * y;
    return y + y * (error + error * error);
  }
#else
  return 1 / x;
#endif
}

// The bits of `high` above the lower (half = 0) or upper (half = 1) 16 bits of `word`.
template <int half, class Word>
KDSLASH_INLINE Word splice(const Word& word, std::uint32_t high) {
#ifdef __CUDA_ARCH__
  return __byte_perm(word, high, half == 0 ? 0x7610 : 0x7632);
#else
  return (half == 0 ? word & 0xffffU : word >> 16U) | high;
#endif
}

// (word & mask) | others. Given two constants, nvcc would make two instructions of it.
template <class Words, class Word>
KDSLASH_INLINE Words mask_and_set(Words word, Word mask, Word others) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(Word) == 4) {
    asm("lop3.b32 %0, %0, %1, %2, 0xea;" : "+r"(word) : "r"(mask), "r"(others));
    return word;
  }
#endif
  return (word & mask) | others;
}

// `sum` plus or minus the lower (half = 0) or upper (half = 1) 16 bits of `word`.
KDSLASH_INLINE std::uint32_t add_half_word(std::uint32_t sum, int sign, int half, std::uint32_t word) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 610
  asm("dp2a.lo.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(word), "r"((sign & 0xff) << 8 * half));
  return sum;
#else
  return sum + sign * (half == 0 ? word & 0xffffU : word >> 16U);
#endif
}

// The lower 16 bits of `high` above those of `low`.
template <class Word>
KDSLASH_INLINE Word join_halves(const Word& low, const Word& high) {
#ifdef __CUDA_ARCH__
  return __byte_perm(low, high, 0x5410);
#else
  return (low & 0xffffU) | high << 16U;
#endif
}

// The larger of a magnitude and |x|, in floats, or NaN if either is. Magnitudes order as their `Bits` do.
template <class Bits, class Real>
KDSLASH_INLINE Real larger_magnitude(Real largest, const Real& x) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(largest) : "f"(fabsf(x)));
  return largest;
#else
  const Bits a = kdslash::bit_cast<Bits>(largest);
  const Bits b = kdslash::bit_cast<Bits>(x) & 0x7fffffffU;
  return kdslash::bit_cast<Real>(b > a ? b : a);
#endif
}

}  // namespace kdslash
