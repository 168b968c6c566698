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

# The kernels unroll and vectorise by hand, so a host's -O3 only takes longer to compile.
if(NOT KDSLASH_GPU)
  add_compile_options($<$<CONFIG:Release>:-O2>)
endif()

# A compiler spends most of its time on headers and their templates, so small sources are compiled in groups that share
# that work.
set(CMAKE_UNITY_BUILD ${KDSLASH_UNITY})
function(compile_together group)
  file(GLOB members ${ARGN})
  set_source_files_properties(${members} PROPERTIES UNITY_GROUP ${group})
endfunction()

# Defines kdslash::<name> in the current folder, from sources that use Kokkos.
function(kdslash_add_library name)
  set(library kdslash_${name})
  add_library(${library} STATIC ${ARGN})
  add_library(kdslash::${name} ALIAS ${library})
  set_target_properties(${library} PROPERTIES EXPORT_NAME ${name} UNITY_BUILD_MODE GROUP)
  target_include_directories(${library} PRIVATE . ../dslash)
  target_compile_options(${library} PRIVATE ${kernel_flags})
  target_compile_definitions(${library} PRIVATE $<$<BOOL:${KDSLASH_SIMD}>:KDSLASH_SIMD>)
  target_link_libraries(${library} PRIVATE Kokkos::kokkos ${KDSLASH_KOKKOS_KERNELS}
                                           $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
endfunction()

add_subdirectory(dslash)
set(libraries kdslash_dslash)
if(KDSLASH_SOLVERS)
  add_subdirectory(solvers)
  list(APPEND libraries kdslash_solvers)
endif()
if(KDSLASH_C)
  add_subdirectory(interfaces)
endif()
set(KDSLASH_LIBRARIES ${libraries} PARENT_SCOPE)

# All that was built.
add_library(kdslash INTERFACE)
add_library(kdslash::kdslash ALIAS kdslash)
target_link_libraries(kdslash INTERFACE ${libraries})

# For programs that include kdslash/kokkos.hpp.
add_library(kdslash_kokkos INTERFACE)
add_library(kdslash::kokkos ALIAS kdslash_kokkos)
set_target_properties(kdslash_kokkos PROPERTIES EXPORT_NAME kokkos)
target_link_libraries(kdslash_kokkos INTERFACE kdslash Kokkos::kokkos)
