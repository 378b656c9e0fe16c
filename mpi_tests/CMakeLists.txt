# Lets mpirun start more ranks than cores, as any user, with traffic on loopback only, and quickly:
# asking about devices and processors is half the cost of a start.
file(STRINGS support/environment mpi_environment)
# Each test names a session folder of its own below this one. Where mpiruns share a folder, one can
# remove it while another starts.
set(sessions OMPI_MCA_orte_tmpdir_base=${CMAKE_CURRENT_BINARY_DIR}/sessions)

add_library(mpi_test_support STATIC support/mpi_test.cpp)
target_include_directories(mpi_test_support PUBLIC .)
target_link_libraries(mpi_test_support PUBLIC rankfold_platform GTest::gmock rapidcheck PRIVATE MPI::MPI_CXX)
target_compile_options(mpi_test_support PUBLIC ${test_optimisation})

# rankfold_mpi_tests(NAME SOURCES file... [LINK target...]): one program, run at each rank count.
function(rankfold_mpi_tests name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINK" ${ARGN})
  add_executable(${name}_mpi_tests ${ARG_SOURCES})
  target_link_libraries(${name}_mpi_tests PRIVATE mpi_test_support ${ARG_LINK})
  foreach(ranks 1 2 3 6)
    add_test(NAME mpi.${name}.${ranks}
             COMMAND ${MPIEXEC_EXECUTABLE} -n ${ranks} $<TARGET_FILE:${name}_mpi_tests> --gtest_brief=1)
    set_tests_properties(mpi.${name}.${ranks} PROPERTIES
                         TIMEOUT 300 LABELS mpi ENVIRONMENT "${mpi_environment};${sessions}/${name}.${ranks}")
  endforeach()
endfunction()

rankfold_mpi_tests(engine SOURCES comm_test.cpp engine_test.cpp exchange_test.cpp merge_test.cpp
                                  packing_test.cpp
                   LINK rankfold_store MPI::MPI_CXX)
rankfold_mpi_tests(comm SOURCES failure_test.cpp mailbox_test.cpp LINK MPI::MPI_CXX)
# Up to eight ranks pass a gate in one hop.
add_test(NAME mpi.comm.10 COMMAND ${MPIEXEC_EXECUTABLE} -n 10 $<TARGET_FILE:comm_mpi_tests>
                                  --gtest_brief=1 --gtest_filter=-*AnyAllocation*)
set_tests_properties(mpi.comm.10 PROPERTIES
                     TIMEOUT 300 LABELS mpi ENVIRONMENT "${mpi_environment};${sessions}/comm.10")
rankfold_mpi_tests(library SOURCES library_test.cpp serving_test.cpp LINK rankfold_library)
add_subdirectory(text)

# What cli/faults.py loads into the program, and a program of a user's to load it into.
add_library(faults MODULE support/faults.cpp)
target_link_libraries(faults PRIVATE ${CMAKE_DL_LIBS})
target_compile_options(faults PRIVATE -U_FORTIFY_SOURCE)
add_library(collectives MODULE support/collectives.cpp)
target_link_libraries(collectives PRIVATE MPI::MPI_CXX)
add_executable(failing_host support/failing_host.cpp)
target_link_libraries(failing_host PRIVATE rankfold_library HDF5::HDF5)
add_executable(library_client support/library_client.cpp)
target_link_libraries(library_client PRIVATE rankfold_library)

# The tests in cli/ run the program and the Python package as users do.
set(test_modules "pytest, h5py, matplotlib, pandas, scipy, mpi4py")
execute_process(COMMAND ${Python_EXECUTABLE} -c "import ${test_modules}" RESULT_VARIABLE failed ERROR_QUIET)
if(failed)
  message(FATAL_ERROR "The tests need Python with ${test_modules}.")
endif()

file(GLOB cli_tests CONFIGURE_DEPENDS cli/test_*.py)
foreach(file ${cli_tests})
  string(REGEX REPLACE ".*/test_(.*)\\.py" "cli.\\1" name ${file})
  add_test(NAME ${name} COMMAND ${Python_EXECUTABLE} -B -m pytest -q -rs ${file})
  # A file whose tests were all skipped shows as skipped.
  set_tests_properties(${name} PROPERTIES
    TIMEOUT 900 LABELS cli SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in "
    ENVIRONMENT "RANKFOLD=$<TARGET_FILE:rankfold>;MPIEXEC=${MPIEXEC_EXECUTABLE};RANKFOLD_SANITIZED=${RANKFOLD_SANITIZE};${sessions}/${name}")
endforeach()
# The longest start first.
set_tests_properties(cli.contract cli.kills cli.restart cli.python PROPERTIES COST 100)
set_tests_properties(cli.slurm PROPERTIES RUN_SERIAL ON)
