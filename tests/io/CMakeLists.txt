add_library(io_samples OBJECT samples.cpp)
target_link_libraries(io_samples PUBLIC kdslash_test_main ZLIB::ZLIB)

kdslash_add_test(io SOURCES formats_test.cpp public_files_test.cpp refusals_test.cpp writers_test.cpp RANKS 1 2 3 4)
target_link_libraries(test_io PRIVATE io_samples)

# A GPU driver and AddressSanitizer claim the same addresses, so there the mutations run without sanitizers.
kdslash_add_test(io_mutations SOURCES mutation_test.cpp RANKS 1)
target_link_libraries(test_io_mutations PRIVATE io_samples)
if(NOT KDSLASH_GPU)
  # These objects take the place of the library's own, since the linker keeps the first of two definitions.
  file(GLOB io_sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/dslash/io/*.cpp")
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  target_sources(test_io_mutations PRIVATE ${io_sources})
  target_compile_options(test_io_mutations PRIVATE -O0 ${sanitizers})
  target_compile_definitions(test_io_mutations PRIVATE _GLIBCXX_ASSERTIONS)
  target_link_options(test_io_mutations PRIVATE ${sanitizers} LINKER:--allow-multiple-definition)
  # MPI leaks by design. No sample is large, so a large allocation can only come from a size that went unchecked.
  set_property(TEST io_mutations.1 APPEND PROPERTY ENVIRONMENT "ASAN_OPTIONS=detect_leaks=0:max_allocation_size_mb=64")
endif()
