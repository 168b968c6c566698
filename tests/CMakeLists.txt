find_package(GTest REQUIRED)

set(KDSLASH_TEST_DATA "${PROJECT_SOURCE_DIR}/../shared" CACHE PATH "Folder with the golden/, gauge/ and baseline/ test data")

# Open MPI refuses root and more ranks than cores unless told otherwise. Its idle ranks spin, as do OpenMP's idle threads.
# Its search for networks and devices, and its helper for a lone rank, would take most of a short test's time.
set(KDSLASH_TEST_ENVIRONMENT
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
    PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_mpi_yield_when_idle=1
    OMPI_MCA_pml=ob1 OMPI_MCA_ess_singleton_isolated=1 HWLOC_COMPONENTS=-pci,-linuxio HWLOC_PLUGINS_PATH=/nonexistent
    OMPI_MCA_hwloc_base_binding_policy=none OMP_PROC_BIND=false OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive
    "KDSLASH_TEST_DATA=${KDSLASH_TEST_DATA}")

# The python3 on PATH may be a pyenv or venv one that lacks the system's modules, so the system's is second choice.
if(NOT Python3_EXECUTABLE)
  foreach(name IN ITEMS python3 /usr/bin/python3)
    execute_process(COMMAND ${name} -c "import matplotlib, numpy, pytest, sys; print(sys.executable, end='')"
                    RESULT_VARIABLE failed OUTPUT_VARIABLE python ERROR_QUIET)
    if(NOT failed)
      set(Python3_EXECUTABLE "${python}" CACHE FILEPATH "A Python with NumPy, Matplotlib and pytest" FORCE)
      break()
    endif()
  endforeach()
endif()
if(NOT Python3_EXECUTABLE)
  message(WARNING "No python3 has NumPy, Matplotlib and pytest: tests in Python will fail. Set Python3_EXECUTABLE.")
  set(Python3_EXECUTABLE python3)
endif()

# Tests spend their time in the library, so they are built for a short compile.
add_compile_options(-O1)

add_library(kdslash_test_main STATIC main.cpp)
target_include_directories(kdslash_test_main PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/src/solvers")
target_link_libraries(kdslash_test_main PUBLIC kdslash kdslash_check GTest::gtest GTest::gmock nlohmann_json::nlohmann_json)

# Open MPI 4 keeps the files of all jobs under one folder, which a job that ends can remove while another starts.
function(kdslash_own_mpi_folder test)
  set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT "OMPI_MCA_orte_tmpdir_base=${PROJECT_BINARY_DIR}/mpi/${test}")
endfunction()

# Builds test_<name> from SOURCES and runs it once for each count in RANKS.
function(kdslash_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;RANKS")
  add_executable(test_${name} ${test_SOURCES})
  target_link_libraries(test_${name} PRIVATE kdslash_test_main)
  foreach(ranks IN LISTS test_RANKS)
    add_test(NAME ${name}.${ranks}
             COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${MPIEXEC_PREFLAGS} $<TARGET_FILE:test_${name}>)
    set_tests_properties(${name}.${ranks} PROPERTIES PROCESSORS ${ranks} TIMEOUT 900
                                                     ENVIRONMENT "${KDSLASH_TEST_ENVIRONMENT}")
    kdslash_own_mpi_folder(${name}.${ranks})
  endforeach()
endfunction()

# For a test that includes the library's kernels: it must be compiled for the same vectors.
function(kdslash_test_sees_kernels name)
  target_compile_options(test_${name} PRIVATE $<TARGET_PROPERTY:kdslash_dslash,COMPILE_OPTIONS>)
  target_compile_definitions(test_${name} PRIVATE $<TARGET_PROPERTY:kdslash_dslash,COMPILE_DEFINITIONS>)
  target_link_libraries(test_${name} PRIVATE Kokkos::kokkos)
endfunction()

# Runs pytest on each file of the current folder, as the test <name>.<file>, with the program in KDSLASH_BINARY and ENVIRONMENT besides.
function(kdslash_add_pytest name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "ENVIRONMENT")
  set(environment ${KDSLASH_TEST_ENVIRONMENT} PYTHONDONTWRITEBYTECODE=1 "KDSLASH_BINARY=$<TARGET_FILE:kdslash_cli>"
                  "KDSLASH_MPIEXEC=${MPIEXEC_EXECUTABLE}" ${test_ENVIRONMENT})
  file(GLOB files CONFIGURE_DEPENDS test_*.py)
  foreach(file IN LISTS files)
    string(REGEX REPLACE ".*/test_(.*)\\.py$" "${name}.\\1" test "${file}")
    add_test(NAME ${test} COMMAND "${Python3_EXECUTABLE}" -m pytest -q -p no:cacheprovider "${file}")
    set_tests_properties(${test} PROPERTIES TIMEOUT 900 ENVIRONMENT "${environment}")
    kdslash_own_mpi_folder(${test})
  endforeach()
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()
