# It has a main of its own, because it tests what happens without a Runtime.
add_executable(test_misuse misuse_test.cpp)
target_link_libraries(test_misuse PRIVATE kdslash GTest::gtest_main GTest::gmock)
add_test(NAME misuse COMMAND test_misuse)
set_tests_properties(misuse PROPERTIES TIMEOUT 300 ENVIRONMENT "${KDSLASH_TEST_ENVIRONMENT}")
kdslash_own_mpi_folder(misuse)
