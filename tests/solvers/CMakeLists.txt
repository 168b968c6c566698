kdslash_add_test(solvers SOURCES solver_test.cpp RANKS 1 2)
kdslash_add_test(solvers_pion SOURCES pion_test.cpp tail_test.cpp RANKS 1 2)
kdslash_add_test(solvers_parts SOURCES parts_test.cpp together_test.cpp RANKS 1 2)
kdslash_add_test(solvers_modes SOURCES modes_test.cpp RANKS 1 2)
kdslash_add_test(solvers_multigrid SOURCES multigrid_test.cpp multigrid_parts.cpp stages_test.cpp RANKS 1 2 4)
kdslash_test_sees_kernels(solvers_multigrid)
kdslash_add_test(solvers_light SOURCES light_test.cpp RANKS 1 2)
kdslash_test_sees_kernels(solvers_light)

# So that no method is tested on one seed alone.
foreach(name IN ITEMS solvers solvers_pion solvers_parts solvers_modes solvers_multigrid solvers_light)
  set_property(TEST ${name}.2 APPEND PROPERTY ENVIRONMENT KDSLASH_TEST_SEED=2)
endforeach()
