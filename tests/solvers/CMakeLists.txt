kdslash_add_test(solvers SOURCES solver_test.cpp RANKS 1 2)
kdslash_add_test(solvers_pion SOURCES pion_test.cpp tail_test.cpp RANKS 1 2)
kdslash_add_test(solvers_parts SOURCES parts_test.cpp together_test.cpp RANKS 1 2)
kdslash_add_test(solvers_modes SOURCES modes_test.cpp RANKS 1 2)
kdslash_add_test(solvers_multigrid SOURCES multigrid_test.cpp multigrid_parts.cpp RANKS 1 2 4)
# It includes the library's kernels, so it must see the same vectors.
target_compile_options(test_solvers_multigrid PRIVATE $<TARGET_PROPERTY:kdslash_kernels,COMPILE_OPTIONS>)
target_compile_definitions(test_solvers_multigrid PRIVATE $<TARGET_PROPERTY:kdslash_kernels,COMPILE_DEFINITIONS>)
target_link_libraries(test_solvers_multigrid PRIVATE Kokkos::kokkos)
