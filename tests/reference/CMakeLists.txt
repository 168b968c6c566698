add_library(kdslash_golden STATIC golden.cpp)
target_link_libraries(kdslash_golden PUBLIC kdslash_test_main)

kdslash_add_test(reference SOURCES reference_test.cpp expected_test.cpp RANKS 1 2 4)
target_link_libraries(test_reference PRIVATE kdslash_golden)
