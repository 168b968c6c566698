# The tool reaches into fields from the host.
if(NOT KDSLASH_GPU)
  add_library(faulty_rank MODULE faulty_rank.cpp)
  kdslash_add_pytest(ranks ENVIRONMENT "KDSLASH_FAULT_TOOL=$<TARGET_FILE:faulty_rank>")
endif()
