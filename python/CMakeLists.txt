# The package in build/python/rankfold: links to the sources, and the module built from binding/.

set(package ${CMAKE_CURRENT_BINARY_DIR}/rankfold)
file(MAKE_DIRECTORY ${package})
file(GLOB python_sources CONFIGURE_DEPENDS rankfold/*.py rankfold/*.pyi rankfold/py.typed)
foreach(source ${python_sources})
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()

file(GLOB binding CONFIGURE_DEPENDS binding/*.cpp)
list(FILTER binding EXCLUDE REGEX pyarrow.cpp)
Python_add_library(rankfold_python MODULE WITH_SOABI ${binding})
target_link_libraries(rankfold_python PRIVATE rankfold_program pybind11::headers OpenMP::OpenMP_CXX)
if(NOT has_arrow)
  target_sources(rankfold_python PRIVATE binding/pyarrow.cpp)
  target_link_libraries(rankfold_python PRIVATE rankfold_output rankfold_sources)
endif()
# It holds the whole library, and shares no name with the other modules of a process.
target_link_options(rankfold_python PRIVATE LINKER:--exclude-libs,ALL)
target_compile_definitions(rankfold_python PRIVATE RANKFOLD_VERSION="${PROJECT_VERSION}")
if(NOT RANKFOLD_QUICK AND NOT RANKFOLD_SANITIZE)
  target_compile_options(rankfold_python PRIVATE -O2)
endif()

set_target_properties(rankfold_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package}
  INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)

# Debian's interpreter has places of its own under /usr and /usr/local, and the prefix is known only
# on installing.
set(versioned lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR})
install(CODE "set(python_folder ${versioned}/site-packages)")
if(Python_SITEARCH MATCHES "dist-packages$")
  install(CODE "
    if(CMAKE_INSTALL_PREFIX MATCHES /usr/?$)
      set(python_folder lib/python3/dist-packages)
    elseif(CMAKE_INSTALL_PREFIX MATCHES /usr/local/?$)
      set(python_folder ${versioned}/dist-packages)
    endif()")
endif()
install(TARGETS rankfold_python DESTINATION "\${python_folder}/rankfold")
install(FILES ${python_sources} DESTINATION "\${python_folder}/rankfold")

# What a wheel has. Under MPI, its command is the program itself, so that no rank starts Python.
set(in_wheel COMPONENT wheel EXCLUDE_FROM_ALL)
add_custom_target(wheel_contents DEPENDS rankfold_python)
install(TARGETS rankfold_python DESTINATION rankfold ${in_wheel})
install(FILES ${python_sources} DESTINATION rankfold ${in_wheel})
if(MPI_FOUND)
  add_dependencies(wheel_contents rankfold)
  install(TARGETS rankfold DESTINATION scripts ${in_wheel})
else()
  install(FILES _rankfold_command.py DESTINATION . ${in_wheel})
endif()
