// The runtimes of CUDA and HIP, which differ in little but their prefix.
#pragma once

#include "core/kokkos.hpp"
#include "core/message.hpp"

#if defined(KOKKOS_ENABLE_CUDA)
#include <cuda.h>
#define KDSLASH_VENDOR(name) cuda##name
#elif defined(KOKKOS_ENABLE_HIP)
#define KDSLASH_VENDOR(name) hip##name
#endif

#ifdef KDSLASH_VENDOR
// As in KDSLASH_CALL(Malloc, &pointer, bytes). It throws if the call fails.
#define KDSLASH_CALL(name, ...) check_call(KDSLASH_VENDOR(name)(__VA_ARGS__), #name)

namespace kdslash {

using Stream = KDSLASH_VENDOR(Stream_t);

inline Stream stream_of(const Space& space) { return space.KDSLASH_VENDOR(_stream)(); }

inline void check_call(KDSLASH_VENDOR(Error_t) status, const char* call) {
  if (status == KDSLASH_VENDOR(Success)) return;
  static_cast<void>(KDSLASH_VENDOR(GetLastError)());  // or the next launch would report it again
  throw Error(concat(Space::name(), ' ', call, ": ", KDSLASH_VENDOR(GetErrorString)(status)));
}

#ifdef KOKKOS_ENABLE_CUDA
inline void check_call(CUresult status, const char* call) {
  if (status == CUDA_SUCCESS) return;
  const char* text = "unknown error";
  cuGetErrorString(status, &text);
  throw Error(concat(call, ": ", text));
}
#endif

}  // namespace kdslash
#endif
