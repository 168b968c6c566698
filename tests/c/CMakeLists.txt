if(KDSLASH_C)
  kdslash_add_test(c SOURCES c_test.cpp RANKS 1 2)
  target_link_libraries(test_c PRIVATE kdslash_c_objects)
endif()
