file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB plain_sources CONFIGURE_DEPENDS core/collective.cpp core/dense.cpp core/host.cpp core/message.cpp lattice/*.cpp io/*.cpp
     tuning/cache.cpp operators/actions/*.cpp operators/checks.cpp operators/cost.cpp options/*.cpp
     quarks/propagator.cpp)
file(GLOB check_sources CONFIGURE_DEPENDS reference/*.cpp check/*.cpp)
list(REMOVE_ITEM sources ${plain_sources} ${check_sources})

set(includes "${PROJECT_SOURCE_DIR}/include" "${CMAKE_CURRENT_SOURCE_DIR}")

include(Kernels)

set(kernel_flags -fno-math-errno)
if(Kokkos_ENABLE_HIP)
  # Pairs of floats for packed arithmetic nearly double the registers that a kernel needs.
  list(APPEND kernel_flags -fno-slp-vectorize)
elseif(NOT KDSLASH_GPU)
  list(APPEND kernel_flags -ffp-contract=fast -Wno-psabi)
  if(KDSLASH_NATIVE)
    list(APPEND kernel_flags -march=native)
  endif()
endif()

string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
string(JOIN " " flags ${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}} ${kernel_flags} ${Kokkos_ARCH})
set(compiler "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
if(Kokkos_ENABLE_CUDA)
  string(APPEND compiler ", ${Kokkos_CXX_COMPILER_ID} ${Kokkos_CXX_COMPILER_VERSION}")
endif()
set(stamp "${CMAKE_CURRENT_BINARY_DIR}/build_stamp.cpp")
add_custom_target(kdslash_stamp VERBATIM BYPRODUCTS "${stamp}"
                  COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${PROJECT_SOURCE_DIR}" "-DOUTPUT=${stamp}"
                          "-DVERSION=${PROJECT_VERSION}" "-DCOMPILER=${compiler}" "-DFLAGS=${flags}"
                          "-DOPERATORS=${built_operators}" "-DPRECISIONS=${built_precisions}"
                          -P "${PROJECT_SOURCE_DIR}/cmake/BuildStamp.cmake")

# A compiler spends most of its time on headers and their templates, so small sources are compiled in groups that share
# that work.
function(compile_together group)
  file(GLOB members ${ARGN})
  set_source_files_properties(${members} PROPERTIES UNITY_GROUP ${group})
endfunction()
compile_together(runtime core/*.cpp halo/exchange.cpp halo/stamps.cpp halo/transport_*.cpp halo/transports/*.cpp)
compile_together(operators operators/*.cpp tuning/*.cpp)
compile_together(krylov krylov/even_odd.cpp krylov/gcr.cpp krylov/iteration.cpp krylov/method.cpp
                 krylov/refinement.cpp krylov/systems.cpp eigen/*.cpp)
compile_together(multigrid multigrid/*.cpp)
compile_together(solvers solvers/*.cpp quarks/physical.cpp quarks/pion.cpp)
compile_together(actions operators/actions/*.cpp lattice/*.cpp options/*.cpp)
compile_together(io io/*.cpp)

# Sources that use Kokkos. The rest never meet a device compiler.
add_library(kdslash_kernels OBJECT ${kernel_sources} ${sources})
set_target_properties(kdslash_kernels PROPERTIES UNITY_BUILD ${KDSLASH_UNITY} UNITY_BUILD_MODE GROUP)
target_include_directories(kdslash_kernels PRIVATE ${includes})
target_compile_options(kdslash_kernels PRIVATE ${kernel_flags})
target_compile_definitions(kdslash_kernels PRIVATE $<$<BOOL:${KDSLASH_SIMD}>:KDSLASH_SIMD>)
target_link_libraries(kdslash_kernels PRIVATE Kokkos::kokkos ${KDSLASH_KOKKOS_KERNELS} MPI::MPI_CXX
                                              nlohmann_json::nlohmann_json)

if(NOT KDSLASH_GPU)
  target_precompile_headers(kdslash_kernels PRIVATE core/kokkos.hpp <filesystem> <map> <variant>)
endif()

add_library(kdslash_plain OBJECT ${plain_sources} "${stamp}")
set_target_properties(kdslash_plain PROPERTIES UNITY_BUILD ${KDSLASH_UNITY} UNITY_BUILD_MODE GROUP)
add_dependencies(kdslash_plain kdslash_stamp)
target_include_directories(kdslash_plain PRIVATE ${includes})
target_link_libraries(kdslash_plain PRIVATE MPI::MPI_CXX ZLIB::ZLIB nlohmann_json::nlohmann_json)

target_precompile_headers(kdslash_plain PRIVATE <complex> <filesystem> <fstream> <mpi.h> <nlohmann/json.hpp>)

add_library(kdslash STATIC $<TARGET_OBJECTS:kdslash_kernels> $<TARGET_OBJECTS:kdslash_plain>)
add_library(kdslash::kdslash ALIAS kdslash)
target_compile_features(kdslash PUBLIC cxx_std_20)
target_include_directories(kdslash PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" $<INSTALL_INTERFACE:include>)
target_link_libraries(kdslash PUBLIC MPI::MPI_CXX PRIVATE Kokkos::kokkos ${KDSLASH_KOKKOS_KERNELS} LAPACK::LAPACK
                                                         ZLIB::ZLIB ${CMAKE_DL_LIBS})

if(NCCL_FOUND)
  target_compile_definitions(kdslash_kernels PRIVATE "KDSLASH_NCCL=\"${NCCL_HEADER}\"")
  target_link_libraries(kdslash_kernels PRIVATE NCCL::nccl)
  target_link_libraries(kdslash PRIVATE NCCL::nccl)
endif()

# For programs that include kdslash/kokkos.hpp.
add_library(kdslash_kokkos INTERFACE)
add_library(kdslash::kokkos ALIAS kdslash_kokkos)
set_target_properties(kdslash_kokkos PROPERTIES EXPORT_NAME kokkos)
target_link_libraries(kdslash_kokkos INTERFACE kdslash Kokkos::kokkos)

add_library(kdslash_check STATIC ${check_sources})
target_include_directories(kdslash_check PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_options(kdslash_check PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fcx-limited-range>)
target_link_libraries(kdslash_check PUBLIC kdslash nlohmann_json::nlohmann_json)
