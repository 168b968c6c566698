add_executable(library_calls library_calls.cpp)
target_link_libraries(library_calls PRIVATE kdslash::kokkos)
