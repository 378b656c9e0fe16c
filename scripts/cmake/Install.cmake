# What `cmake --install` and `cpack` deliver.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Libraries that came from cluster modules are found again without the modules loaded.
# A search path that is rewritten on installing gets an empty entry, which means the working folder.
set_target_properties(rankfold rankfold_library PROPERTIES
  INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)

install(TARGETS rankfold)
install(TARGETS rankfold_library EXPORT rankfold INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/rankfold TYPE INCLUDE)
install(PROGRAMS scripts/rankfold-plot TYPE BIN)
install(FILES ${PROJECT_BINARY_DIR}/rankfold.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_BINARY_DIR}/rankfold.bash RENAME rankfold
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY slurm TYPE DOC FILES_MATCHING PATTERN "*.sbatch")

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/rankfold)
write_basic_package_version_file(rankfold-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT rankfold NAMESPACE rankfold:: FILE rankfold-targets.cmake DESTINATION ${package_dir})
configure_file(scripts/cmake/rankfold-config.cmake rankfold-config.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/rankfold-config.cmake ${PROJECT_BINARY_DIR}/rankfold-config-version.cmake
        DESTINATION ${package_dir})

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The rankfold maintainers")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
if(MPI_FOUND)
  set(debian_needs openmpi-bin)
endif()
if(TARGET rankfold_python)
  math(EXPR next_python "${Python_VERSION_MINOR} + 1")
  list(APPEND debian_needs "python3 (>= 3.${Python_VERSION_MINOR})" "python3 (<< 3.${next_python})"
       python3-numpy python3-pandas)
endif()
list(JOIN debian_needs ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "python3-h5py, python3-matplotlib")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libopenmpi-dev, python3-mpi4py")
include(CPack)
