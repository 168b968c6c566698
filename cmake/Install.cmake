# Installation, the exported targets, and the CPack archive.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(KDSLASH_PACKAGE_DIR "${CMAKE_INSTALL_LIBDIR}/cmake/kdslash")
set(KDSLASH_SHARE_DIR "${CMAKE_INSTALL_DATADIR}/kdslash")

install(TARGETS kdslash kdslash_kokkos ${KDSLASH_LIBRARIES} EXPORT kdslashTargets INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/kdslash TYPE INCLUDE)
install(EXPORT kdslashTargets NAMESPACE kdslash:: DESTINATION "${KDSLASH_PACKAGE_DIR}")

configure_package_config_file(cmake/kdslashConfig.cmake.in kdslashConfig.cmake
                              INSTALL_DESTINATION "${KDSLASH_PACKAGE_DIR}")
write_basic_package_version_file(kdslashConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/kdslashConfig.cmake" "${PROJECT_BINARY_DIR}/kdslashConfigVersion.cmake"
              cmake/FindNCCL.cmake
        DESTINATION "${KDSLASH_PACKAGE_DIR}")

if(KDSLASH_C)
  install(TARGETS kdslash_c kdslash_milc)
  # The file for pkg-config finds the installation from its own place, and brings the MPI that this was built with.
  file(RELATIVE_PATH pc_to_prefix "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
  list(TRANSFORM MPI_CXX_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE pc_mpi_includes)
  list(JOIN pc_mpi_includes " " pc_mpi_includes)
  list(JOIN MPI_CXX_LIBRARIES " " pc_mpi_libraries)
  configure_file(cmake/kdslash.pc.in kdslash.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/kdslash.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endif()

# MPI, CUDA and a shared Kokkos often lie outside the loader's path.
set_target_properties(kdslash_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS kdslash_cli)

install(PROGRAMS scripts/scaling.py DESTINATION "${KDSLASH_SHARE_DIR}")
install(DIRECTORY scripts/kdslash_scaling examples DESTINATION "${KDSLASH_SHARE_DIR}" PATTERN __pycache__ EXCLUDE)
install(FILES CHANGELOG.md LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}")
set(CPACK_PACKAGE_FILE_NAME "kdslash-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/\\.git/" "^${PROJECT_SOURCE_DIR}/build/" "/__pycache__/" "/\\.[a-z]+_cache/")
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
