kdslash_add_test(halo_masks SOURCES masks_test.cpp RANKS 1)
kdslash_add_test(halo_grids SOURCES grids_test.cpp streams_test.cpp RANKS 1 2 3 4)
kdslash_add_test(halo_hypercube SOURCES hypercube_test.cpp RANKS 16)
kdslash_add_test(halo_nodes SOURCES nodes_test.cpp RANKS 3 4)
if(NOT KDSLASH_GPU)
  kdslash_add_test(halo_choice SOURCES choice_test.cpp nccl_on_mock.cpp RANKS 4)
  kdslash_test_sees_kernels(halo_choice)
endif()

add_executable(failing_rank failing_rank.cpp)
target_link_libraries(failing_rank PRIVATE kdslash_check)
add_test(NAME halo_failure COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 ${MPIEXEC_PREFLAGS} $<TARGET_FILE:failing_rank>)
set_tests_properties(halo_failure PROPERTIES PROCESSORS 2 TIMEOUT 60 ENVIRONMENT "${KDSLASH_TEST_ENVIRONMENT}"
                                             PASS_REGULAR_EXPRESSION "error on rank 1: it has had enough")
