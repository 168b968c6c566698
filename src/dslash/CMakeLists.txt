file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB plain_sources core/collective.cpp core/host.cpp core/message.cpp lattice/grid.cpp lattice/lattice.cpp io/*.cpp tuning/cache.cpp
     operators/actions/*.cpp operators/checks.cpp operators/cost.cpp options/*.cpp)
file(GLOB check_sources reference/*.cpp check/*.cpp)
list(REMOVE_ITEM sources ${plain_sources} ${check_sources})

include(Kernels)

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

compile_together(host core/*.cpp lattice/neighbours.cpp halo/*.cpp halo/transports/*.cpp operators/*.cpp tuning/*.cpp)
compile_together(fields fields/*.cpp)
compile_together(links gauge/*.cpp operators/setup/*.cpp)

# These never meet a device compiler.
add_library(kdslash_plain OBJECT ${plain_sources} "${stamp}")
add_dependencies(kdslash_plain kdslash_stamp)
set_source_files_properties("${stamp}" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_target_properties(kdslash_plain PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(kdslash_plain PRIVATE . "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(kdslash_plain PRIVATE MPI::MPI_CXX ZLIB::ZLIB nlohmann_json::nlohmann_json)

kdslash_add_library(dslash ${kernel_sources} ${sources} $<TARGET_OBJECTS:kdslash_plain>)
target_compile_features(kdslash_dslash PUBLIC cxx_std_20)
target_include_directories(kdslash_dslash PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_link_libraries(kdslash_dslash PUBLIC MPI::MPI_CXX PRIVATE ZLIB::ZLIB Threads::Threads ${CMAKE_DL_LIBS})
if(NOT KDSLASH_GPU)
  target_precompile_headers(kdslash_dslash PRIVATE core/kokkos.hpp <filesystem> <map> <variant>)
endif()
if(NCCL_FOUND)
  target_compile_definitions(kdslash_dslash PRIVATE "KDSLASH_NCCL=\"${NCCL_HEADER}\"")
  target_link_libraries(kdslash_dslash PRIVATE NCCL::nccl)
endif()

# The CPU reference, for the program and the tests.
add_library(kdslash_check STATIC ${check_sources})
target_include_directories(kdslash_check PUBLIC .)
target_compile_options(kdslash_check PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fcx-limited-range>)
target_link_libraries(kdslash_check PUBLIC kdslash_dslash nlohmann_json::nlohmann_json)
