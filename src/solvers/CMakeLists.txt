find_package(LAPACK REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)

compile_together(methods krylov/bicgstab.cpp krylov/cg.cpp krylov/normal_cg.cpp krylov/multi_shift.cpp)
compile_together(multigrid multigrid/*.cpp blocks/overlaps.cpp blocks/products.cpp saved/vector_file.cpp)
compile_together(steering blocks/dense.cpp blocks/vectors.cpp krylov/block_cg.cpp krylov/even_odd.cpp krylov/gcr.cpp
                 krylov/iteration.cpp krylov/method.cpp krylov/precisions.cpp krylov/systems.cpp eigen/*.cpp solve/*.cpp quarks/*.cpp
                 saved/header_text.cpp saved/setups.cpp)

kdslash_add_library(solvers ${sources})
target_link_libraries(kdslash_solvers PUBLIC kdslash_dslash PRIVATE LAPACK::LAPACK ZLIB::ZLIB)
if(NOT KDSLASH_GPU)
  target_precompile_headers(kdslash_solvers REUSE_FROM kdslash_dslash)
endif()
