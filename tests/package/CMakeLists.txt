# The test builds the example from the installation. These targets give it the project's warnings and linters.
add_library(example_objects OBJECT "${PROJECT_SOURCE_DIR}/examples/solve_clover.cpp")
target_link_libraries(example_objects PRIVATE kdslash)
add_library(kokkos_example_objects OBJECT "${PROJECT_SOURCE_DIR}/examples/own_views.cpp")
target_link_libraries(kokkos_example_objects PRIVATE kdslash::kokkos)

kdslash_add_pytest(package ENVIRONMENT "KDSLASH_BUILD=${PROJECT_BINARY_DIR}" "KDSLASH_CMAKE=${CMAKE_COMMAND}"
                                       "KDSLASH_CPACK=${CMAKE_CPACK_COMMAND}" "CXX=${CMAKE_CXX_COMPILER}"
                                       "CXXFLAGS=${CMAKE_CXX_FLAGS}"
                                       "CMAKE_GENERATOR=${CMAKE_GENERATOR}")
# With Makefiles, CPack first brings the build up to date, and could link the program anew under another test.
if(CMAKE_GENERATOR MATCHES Makefiles)
  set_tests_properties(package.package PROPERTIES RUN_SERIAL ON)
endif()
