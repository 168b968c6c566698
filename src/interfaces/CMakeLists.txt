# The shared libraries for programs in C. They show nothing but the functions of their headers.
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

file(GLOB sources CONFIGURE_DEPENDS c/*.cpp)
add_library(kdslash_c_objects OBJECT ${sources})
target_include_directories(kdslash_c_objects PRIVATE . ../dslash)
target_link_libraries(kdslash_c_objects PUBLIC kdslash_solvers PRIVATE nlohmann_json::nlohmann_json)

add_library(kdslash_c SHARED $<TARGET_OBJECTS:kdslash_c_objects>)
target_include_directories(kdslash_c PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_link_libraries(kdslash_c PRIVATE kdslash_solvers)
target_link_options(kdslash_c PRIVATE LINKER:--exclude-libs,ALL)

file(GLOB sources CONFIGURE_DEPENDS milc/*.cpp)
add_library(kdslash_milc SHARED ${sources})
target_include_directories(kdslash_milc PRIVATE .)
target_link_libraries(kdslash_milc PRIVATE kdslash_c MPI::MPI_CXX)

set_target_properties(kdslash_c kdslash_milc PROPERTIES SOVERSION 0 INSTALL_RPATH "$ORIGIN" INSTALL_RPATH_USE_LINK_PATH ON)
