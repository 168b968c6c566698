# Finds NCCL, or RCCL for a HIP Kokkos, and defines NCCL::nccl and the name of its header, NCCL_HEADER. It looks under
# NCCL_ROOT or NCCL_HOME, on CMAKE_PREFIX_PATH, and beside CUDA or ROCm.
if(Kokkos_ENABLE_HIP)
  set(NCCL_HEADER rccl/rccl.h)
  find_path(NCCL_INCLUDE_DIR ${NCCL_HEADER} HINTS ENV NCCL_HOME ENV ROCM_PATH PATHS /opt/rocm PATH_SUFFIXES include)
  find_library(NCCL_LIBRARY rccl HINTS ENV NCCL_HOME ENV ROCM_PATH PATHS /opt/rocm PATH_SUFFIXES lib lib64)
else()
  find_package(CUDAToolkit QUIET)
  set(NCCL_HEADER nccl.h)
  find_path(NCCL_INCLUDE_DIR ${NCCL_HEADER} HINTS ENV NCCL_HOME PATHS ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES include)
  find_library(NCCL_LIBRARY nccl HINTS ENV NCCL_HOME PATHS ${CUDAToolkit_LIBRARY_DIR} PATH_SUFFIXES lib lib64)
endif()

if(NCCL_INCLUDE_DIR)
  file(STRINGS "${NCCL_INCLUDE_DIR}/${NCCL_HEADER}" numbers REGEX "^#define NCCL_(MAJOR|MINOR) ")
  string(REGEX MATCHALL "[0-9]+" numbers "${numbers}")
  list(JOIN numbers "." NCCL_VERSION)
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(NCCL REQUIRED_VARS NCCL_LIBRARY NCCL_INCLUDE_DIR VERSION_VAR NCCL_VERSION)
if(NCCL_FOUND AND NOT TARGET NCCL::nccl)
  add_library(NCCL::nccl UNKNOWN IMPORTED)
  set_target_properties(NCCL::nccl PROPERTIES IMPORTED_LOCATION "${NCCL_LIBRARY}"
                                              INTERFACE_INCLUDE_DIRECTORIES "${NCCL_INCLUDE_DIR}")
endif()
