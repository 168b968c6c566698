kdslash_add_test(fields SOURCES fields_test.cpp host_memory_test.cpp vectors_test.cpp RANKS 1 2)
