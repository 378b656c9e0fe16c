# Compiler settings, and the functions that declare a module and its unit tests.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# A module is compiled without waiting for those below it.
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)
# Most of the time to compile or lint a file goes to library headers, which this parses once for many.
option(CMAKE_UNITY_BUILD "Compile a module's files together" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 14)

# Without contraction, a sum rounds the same way wherever the compiler inlines it.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
                    -ffp-contract=off -fno-math-errno)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # It sees overlaps where strings are joined (GCC bug 105329).
  add_compile_options(-Wno-restrict)
endif()
if(CMAKE_UNITY_BUILD)
  # g++ takes the sources of a unity build for headers.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endif()
if(RANKFOLD_QUICK)
  # conda's HDF5 asks for fortified library calls, which need optimisation.
  add_compile_options(-O0 -U_FORTIFY_SOURCE)
else()
  set(test_optimisation -O1)
endif()
if(RANKFOLD_WERROR)
  add_compile_options(-Werror)
endif()
if(RANKFOLD_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
                      -U_FORTIFY_SOURCE)
  add_link_options(-fsanitize=address,undefined)
endif()
if(RANKFOLD_ASSERTIONS OR RANKFOLD_SANITIZE)
  add_compile_definitions(RANKFOLD_ASSERTIONS _GLIBCXX_ASSERTIONS)
endif()

# rankfold_module(NAME [PUBLIC target...] [PRIVATE target...] [EXCEPT file...])
#
# Makes a library of the sources in this folder and below, except tests and other modules. Its
# headers are found through a link in a folder of their own, so a target sees only the headers of
# the modules that it links, and an include against the direction does not compile.
function(rankfold_module name)
  cmake_parse_arguments(ARG "" "" "PUBLIC;PRIVATE;EXCEPT" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  get_directory_property(inner_modules SUBDIRECTORIES)
  foreach(folder tests ${inner_modules})
    cmake_path(GET folder FILENAME folder)
    list(FILTER sources EXCLUDE REGEX "^${folder}/")
  endforeach()
  list(REMOVE_ITEM sources "" ${ARG_EXCEPT})
  add_library(rankfold_${name} STATIC ${sources})

  set(view ${PROJECT_BINARY_DIR}/modules/${name}/src)
  file(RELATIVE_PATH place ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
  cmake_path(GET place PARENT_PATH parent)
  file(MAKE_DIRECTORY ${view}/${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${view}/${place} SYMBOLIC)
  target_include_directories(rankfold_${name} PUBLIC ${view} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(rankfold_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()

# rankfold_unit_tests(MODULE SOURCES file... [LINK target...]): tests that need no MPI.
function(rankfold_unit_tests name)
  if(NOT RANKFOLD_TESTS)
    return()
  endif()
  cmake_parse_arguments(ARG "" "" "SOURCES;LINK" ${ARGN})
  add_executable(${name}_tests ${ARG_SOURCES})
  target_link_libraries(${name}_tests PRIVATE rankfold_${name} GTest::gmock_main rapidcheck ${ARG_LINK})
  target_compile_options(${name}_tests PRIVATE ${test_optimisation})
  add_test(NAME unit.${name} COMMAND ${name}_tests --gtest_brief=1)
  set_tests_properties(unit.${name} PROPERTIES TIMEOUT 300 LABELS unit ENVIRONMENT RC_PARAMS=seed=1)
endfunction()
