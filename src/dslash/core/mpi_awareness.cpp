// Asks the MPI library whether it takes the memory that holds the fields.
#include <dlfcn.h>

#include "core/kokkos.hpp"
#include "core/system.hpp"

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#if defined(KOKKOS_ENABLE_CUDA) && defined(MPIX_GPU_SUPPORT_CUDA)
#define KDSLASH_MPICH_KIND MPIX_GPU_SUPPORT_CUDA
#elif defined(KOKKOS_ENABLE_HIP) && defined(MPIX_GPU_SUPPORT_HIP)
#define KDSLASH_MPICH_KIND MPIX_GPU_SUPPORT_HIP
#elif defined(KOKKOS_ENABLE_SYCL) && defined(MPIX_GPU_SUPPORT_ZE)
#define KDSLASH_MPICH_KIND MPIX_GPU_SUPPORT_ZE
#endif

namespace kdslash {
namespace {

[[maybe_unused]] Ucx loaded_ucx(const char* gpu_module) {
  const auto is_loaded = [](const char* library) { return dlopen(library, RTLD_LAZY | RTLD_NOLOAD) != nullptr; };
  if (is_loaded(gpu_module)) return Ucx::WithGpu;
  return is_loaded("libucp.so.0") ? Ucx::HostOnly : Ucx::Absent;
}

}  // namespace

Awareness open_mpi_awareness(bool says_yes, Ucx ucx) {
  if (says_yes) return ucx == Ucx::HostOnly ? Awareness::Unknown : Awareness::Yes;
  return ucx == Ucx::WithGpu ? Awareness::Unknown : Awareness::No;
}

Awareness mpi_awareness() {
#if !defined(KDSLASH_GPU)
  return Awareness::Yes;
#elif defined(CRAY_MPICH_VERSION)
  const char* enabled = std::getenv("MPICH_GPU_SUPPORT_ENABLED");
  return enabled != nullptr && std::string_view(enabled) == "1" ? Awareness::Yes : Awareness::No;
#elif defined(KOKKOS_ENABLE_CUDA) && defined(MPIX_CUDA_AWARE_SUPPORT)
  return open_mpi_awareness(MPIX_Query_cuda_support() == 1, loaded_ucx("libuct_cuda.so.0"));
#elif defined(KOKKOS_ENABLE_HIP) && defined(MPIX_ROCM_AWARE_SUPPORT)
  return open_mpi_awareness(MPIX_Query_rocm_support() == 1, loaded_ucx("libuct_rocm.so.0"));
#elif defined(KDSLASH_MPICH_KIND)
  int supported = 0;
  MPIX_GPU_query_support(KDSLASH_MPICH_KIND, &supported);
  return supported != 0 ? Awareness::Yes : Awareness::No;
#else
  return Awareness::Unknown;
#endif
}

}  // namespace kdslash
